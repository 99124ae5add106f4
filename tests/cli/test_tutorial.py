import re
import shlex
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[2] / "docs/from-files-to-predictions.md"


def test_the_tutorials_commands_work(cli):
    names, said = {}, ""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M):
        if language == "python":
            exec(block, names)
            continue
        for line in block.splitlines():
            _, command, *rest = shlex.split(line)
            quick = ["--steps", 60] * (command in ("cluster", "embed")) + ["--folds", 2] * (command == "fit")
            result = cli(command, *rest, *quick)
            assert result.status == 0, (line, result.err)
            said += result.out
    assert "may be of the tested groups" not in said
    samples = pd.read_csv("samples.csv")
    assert len(samples) == 3 and list(samples.best_guess) == ["strain_1", "strain_2", "strain_3"]
    truth = pd.read_csv("batch.csv").groupby("Sample")["Glucose (g/L)"].first()
    amounts = pd.read_csv("amounts.csv", index_col="name")
    # Reading the band's height alone would err by 0.14, and the amounts span 10.
    assert ((amounts.Glucose - truth) ** 2).mean() ** 0.5 < 0.2 and set(amounts.Glucose_unit) == {"g/L"}
    assert not re.search(r"[1-9]\d{7}", Path("amounts.csv").read_text())
    page = Path("glucose.html").read_text("utf-8")
    assert all(part in page for part in ("Predicted against reference", "tuned PLS", "Residuals by group"))
    assert abs(int(re.search(r"(?s)Strongest bands.*?<td>Glucose</td><td>(\d+)", page)[1]) - 1125) < 12
