"""Prints, as JSON, the programs that each estimator and command compiles when nothing is compiled yet.

It is a process of its own, so that forgetting every program does not slow the other tests.
"""

import contextlib
import functools
import json
import sys

import jax

import jaxraman as jr
from jaxraman import cli

BRIEF = {"steps": 50, "random_state": 0}
ESTIMATORS = {
    "LinearClassifier": jr.LinearClassifier(),
    "KernelClassifier": jr.KernelClassifier(),
    "SelfTrainingClassifier": jr.SelfTrainingClassifier(),
    "SCDC": jr.SCDC(**BRIEF),
    "RamanNet": jr.RamanNet(**BRIEF),
    "RamanNetRegressor": jr.RamanNetRegressor(**BRIEF),
    "GNNE": jr.GNNE(**BRIEF),
    "AutoRegressor": jr.AutoRegressor(random_state=0),
}
COMMANDS = {
    "inspect": "inspect known.npz",
    "preprocess": "preprocess known.npz -o clean.npz",
    "fit": "fit known.npz -o model",
    "fit --method scdc": "fit known.npz -o network --method scdc --steps 50 --folds 2",
    "fit --target": "fit known.npz -o amounts --target level",
    "predict": "predict model known.npz -o answers.csv",
    "suggest": "suggest model new.npz",
    "adapt": "adapt model known.npz -o adapted",
    "export": "export model -o exported",
    "cluster": "cluster known.npz -k 3 -o clusters.csv --steps 50",
    "embed": "embed known.npz -o map.csv --steps 50",
    "compare": "compare known.npz -o c --methods scdc,linear --grid scdc.steps=50 --budgets 3,all --folds 2",
}


def simulated(classes, each, points):
    spectra = jr.datasets.simulate(classes, each, points, separation=4)
    return spectra.replace(targets={"level": spectra.intensity[:, 20] / spectra.intensity[:, 40]})


def fit_and_answer(model, spectra):
    model.fit(spectra)
    (model.predict if hasattr(model, "predict") else model.transform)(spectra)


def command(line):
    assert cli.run(line.split()) == 0


def count():
    names, found = [], {}

    def listen(event, _, fun_name="", **__):
        names.extend([fun_name] * event.endswith("backend_compile_duration"))

    def record(name, work):
        names.clear()
        work()
        found[name] = list(names)

    jax.monitoring.register_event_duration_secs_listener(listen)
    first, second = simulated(3, 12, 64), simulated(4, 15, 80)
    jr.write(first, "known.npz")
    jr.write(first.replace(labels=None), "new.npz")
    for name, model in ESTIMATORS.items():
        jax.clear_caches()
        record(name, functools.partial(fit_and_answer, model, first))
        record(f"{name}, on the next set", functools.partial(fit_and_answer, model, second))
    for name, line in COMMANDS.items():
        jax.clear_caches()
        record(name, functools.partial(command, line))
    return found


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        programs = count()
    print(json.dumps(programs))
