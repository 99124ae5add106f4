"""The options that the three commands share, and `jr.compare` under them."""

import argparse
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import jaxraman as jr
from experiments.output import Output
from jaxraman.evaluation import CATALOGUE

#: A catalogue name, and the points to try: for each, its settings.
Variant = tuple[str, Sequence[Mapping[str, Any]]]


class Run:
    """One command line: its `options`, its `output` folder, and methods cut to its subset."""

    def __init__(self, options: argparse.Namespace, command: str) -> None:
        self.options, self.output = options, Output(options.out, command)

    def chosen(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that --methods leaves."""
        return [name for name in names if name in self.options.methods]

    def make(self, name: str, **settings: Any) -> Any:
        """A catalogue method, unfitted, for a figure."""
        return CATALOGUE[name].make(random_state=0, **self._steps(name), **settings)

    def compare(self, variants: Mapping[str, Variant], data: Any, **protocol: Any) -> pd.DataFrame:
        """`jr.compare` of the `variants`, by their names in the table; finished fits are not run again."""
        grid = {
            row: [{key: [value] for key, value in {**self._steps(name), **point}.items()} for point in points]
            for row, (name, points) in variants.items()
        }
        return jr.compare(
            {row: name for row, (name, _) in variants.items()},
            data,
            grid=grid,
            folds=self.options.folds,
            seeds=self.options.seeds,
            store=self.options.out / "scores",
            progress=_show_progress if sys.stderr.isatty() else None,
            **protocol,
        )

    def table(
        self, name: str, methods: Iterable[str], data: Any, metrics: Sequence[str], **protocol: Any
    ) -> None:
        """Compare the chosen `methods`, if there are any, and write their scores."""
        variants: dict[str, Variant] = {method: (method, [{}]) for method in self.chosen(methods)}
        if variants:
            self.output.scores(name, self.compare(variants, data, **protocol), metrics)

    def _steps(self, name: str) -> dict[str, int]:
        model = CATALOGUE[name].make()
        if not isinstance(model, jr.estimators.NeuralEstimator):
            return {}
        published = model.get_params()["features"] == "spectra"
        steps = (published and self.options.paper_steps) or self.options.steps
        return {"steps": steps} if steps else {}


def _show_progress(done: int, total: int) -> None:
    print(f"\r{done} of {total} fits", end="\n" * (done == total), file=sys.stderr, flush=True)


def count(text: str) -> int:
    """An option's value that is a whole number, 1 or more."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"it takes 1 or more, not {text}")
    return int(text)


def share(text: str) -> float:
    """An option's value that lies between 0 and 1."""
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"it takes a number between 0 and 1, not {text}")
    return float(text)


def make_parser(
    paper: str,
    summary: str | None,
    parts: Iterable[str],
    methods: Iterable[str],
    folds: int,
    recipe: str | None = None,
) -> argparse.ArgumentParser:
    """The shared options of ``python -m experiments.PAPER``, whose `recipe` is by default its own."""
    parser = argparse.ArgumentParser(
        f"python -m experiments.{paper}", description=summary, epilog="Give DATA before the options."
    )
    add = parser.add_argument
    add("-o", "--out", type=Path, default=Path("results", paper), help="the folder (default: %(default)s)")
    for name, names in (("parts", list(parts)), ("methods", list(dict.fromkeys(methods)))):
        words = f"any of {', '.join(names)} (default: all)"
        add(f"--{name}", nargs="+", choices=names, default=names, metavar="NAME", help=words)
    add("--folds", type=count, default=folds, help="at most (default: %(default)s)")
    add("--seeds", type=count, default=1, help="how many (default: %(default)s)")
    add("--steps", type=count, help="of every network (default: its own)")
    add("--paper-steps", type=count, help="of the published networks alone, which are the slow ones")
    add(
        "--preprocessing",
        choices=list(dict.fromkeys([recipe or paper, "raman", "none"])),
        default=recipe or paper,
        help="the recipe that every method's input goes through (default: %(default)s)",
    )
    return parser


def execute(
    parser: argparse.ArgumentParser,
    arguments: Sequence[str] | None,
    read: Callable[[argparse.Namespace], Any],
    parts: Mapping[str, Callable[[Run, Any], None]],
) -> None:
    """Parse the `arguments`, `read` the data and run the chosen `parts`; bad input ends in one sentence."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parser.parse_args(arguments)
    if options.folds < 2:
        parser.error("--folds takes 2 or more")
    run = Run(options, f"{parser.prog} {shlex.join(arguments)}".strip())
    try:
        data = read(options)
        for part in dict.fromkeys(options.parts):
            parts[part](run, data)
    except (jr.JaxramanError, OSError) as error:
        parser.exit(1, f"{error}\n")
    if not options.out.exists():
        parser.exit(1, "Nothing was run: these parts do not apply to these methods and data.\n")
