"""The tables and figures of the SCDC paper (arXiv 2412.20060)."""

import argparse
import itertools
from collections.abc import Sequence
from typing import Any

import jaxraman as jr
from experiments.command import Run, count, execute, make_parser, share
from experiments.data import DataSet, load, one_split, preprocess, random_split
from experiments.figures import plot_heat_map, plot_tsne
from experiments.output import panels
from jaxraman.evaluation import Holdout
from jaxraman.evaluation.problems import is_published, named_data

Sets = dict[str, DataSet]

OURS = ["scdc", "scdc-paper"]
_RIVALS = ["supervised", "pseudo-label", "pi-model", "mixmatch", "fixmatch"]
FEW_LABELS = [*OURS, *(f"{name}-whitened" for name in _RIVALS), *_RIVALS, "sanet"]
EVERY_LABEL = ["cnn", "lstm", "resnet", "sanet", "ramannet-paper", "logistic"]
CLUSTERERS = ["scdc-clustering", "scdc-clustering-paper", "contrastive-clustering", "simclr", "vae"]
CLUSTERERS += ["kmeans", "gmm", "spectral"]
METRICS = ["accuracy", "f1_macro", "auroc"]

_UNCALIBRATED = {"pseudo_weight": 0.0, "calibrate_embedding": False}
_NO_EMBEDDING = {"embedding_weight": 0.0}
# The default estimator leaves this contrast out.
_EMBEDDING = {"embedding_weight": 1.0}
_NO_CATEGORY = {"category_weight": 0.0, "entropy_weight": 0.0}
LOSSES = {
    "supervised loss only": _UNCALIBRATED | _NO_EMBEDDING | _NO_CATEGORY,
    "embedding contrast": _UNCALIBRATED | _EMBEDDING | _NO_CATEGORY,
    "category contrast": _UNCALIBRATED | _NO_EMBEDDING,
    "both contrasts": _UNCALIBRATED | _EMBEDDING,
    "both, self-calibrated": _EMBEDDING,
}
NOISES = [{"noise": noise, "strong_noise": noise} for noise in (0.1, 0.5, 1.5, 3.0)]
#: The rest of what the paper leaves open, a change at a time from a noise of 0.5.
CHOICES: dict[str, dict[str, Any]] = {
    "noise 0.1 in weak views and 1.5 in strong": {"noise": 0.1, "strong_noise": 1.5},
    "no flip": {"flip_rate": 0.0},
    "half the strong views upside down": {
        "augmentations": (*jr.augment.WEAK, "shift", "invert"),
        "flip_rate": 0.5,
    },
    "250 steps": {"steps": 250},
    "half the widths": {"width": 32, "head_width": 32},
    "weak views of labelled spectra": {"views_of_labelled": True},
}


def clustering(run: Run, sets: Sets) -> None:
    """Table II."""
    run.table(
        "clustering", CLUSTERERS, sets, ["nmi", "matched_accuracy", "fowlkes_mallows"], protocol="whole"
    )


def few_labels(run: Run, sets: Sets) -> None:
    """Table III, with Fig. 2's SANet."""
    run.table("few-labels", FEW_LABELS, sets, METRICS, budgets=run.options.budgets)


def every_label(run: Run, sets: Sets) -> None:
    """Table IV's fully supervised networks, beside RamanNet and logistic regression on the same input."""
    recipe = jr.preprocessing.Recipe(
        [jr.preprocessing.Resample(run.options.points), jr.preprocessing.MinMax()]
    )
    if variants := {name: (name, [{"preprocessing": None}]) for name in run.chosen(EVERY_LABEL)}:
        run.output.scores("every-label", run.compare(variants, sets, preprocessing=recipe), METRICS)


def losses(run: Run, sets: Sets) -> None:
    """Table V."""
    for name in run.chosen(OURS):
        variants = {row: (name, [settings]) for row, settings in LOSSES.items()}
        run.output.scores(f"losses-{name}", run.compare(variants, sets, budgets=run.options.budgets), METRICS)


def augmentations(run: Run, sets: Sets) -> None:
    """Table VI."""
    for name in run.chosen(OURS):
        own = run.make(name).augmentations
        variants = {
            row: (name, [{"augmentations": tuple(each for each in own if each in kept)}])
            for row, kept in (("weak only", jr.augment.WEAK), ("strong only", jr.augment.STRONG))
        }
        results = run.compare(variants | {"both": (name, [{}])}, sets, budgets=run.options.budgets)
        run.output.scores(f"augmentations-{name}", results, METRICS)


def choices(run: Run, sets: Sets) -> None:
    """Not in the paper: other values for what it leaves open, beside the supervised network."""
    variants = {name: (name, NOISES) for name in run.chosen(["scdc-paper", "supervised"])}
    if "scdc-paper" in variants:
        variants |= {row: ("scdc-paper", [NOISES[1] | change]) for row, change in CHOICES.items()}
    if variants:
        run.output.scores("choices", run.compare(variants, sets, budgets=run.options.budgets), METRICS)


def heat_map(run: Run, sets: Sets) -> None:
    """Fig. 3, at the first budget. As in the paper, one temperature serves both contrasts."""
    points = [
        {"temperature": temperature, "category_temperature": temperature, "threshold": threshold}
        for temperature, threshold in itertools.product(run.options.temperatures, run.options.thresholds)
    ]
    for name in run.chosen(OURS):
        results = run.compare({name: (name, points)}, sets, budgets=run.options.budgets[0])
        run.output.scores(f"heat-map-{name}", results, METRICS)
        results = results.rename(columns=lambda column: column.removeprefix("param_"))
        figure, axes = panels(1, len(sets))
        for ax, (data, fits) in zip(axes.flat, results.groupby("data", sort=False), strict=True):
            means = fits.groupby(["threshold", "temperature"])["accuracy"].mean().unstack()
            plot_heat_map(means, ax, data, f"accuracy (%) of {name}, budget {run.options.budgets[0]}")
        run.output.figure(f"heat-map-{name}", figure)


def tsne(run: Run, sets: Sets) -> None:
    """Fig. 5: the test spectra's embedding without and with the unsupervised terms, at the first budget."""
    for name in run.chosen(OURS):
        figure, axes = panels(2, len(sets), width=6.5)
        for column, (data, spectra) in zip(axes.T, sets.items(), strict=True):
            train, test = one_split(spectra, run.options.folds)
            labels = jr.evaluation.thin_labels(train.labels, run.options.budgets[0], 0)
            for ax, row in zip(column, ["supervised loss only", "both, self-calibrated"], strict=True):
                model = run.make(name, **LOSSES[row]).fit(train, labels)
                plot_tsne(model.embed(test), test.labels, ax, data, row)
        run.output.figure(f"tsne-{name}", figure)


PARTS = {
    "clustering": clustering,
    "few-labels": few_labels,
    "every-label": every_label,
    "losses": losses,
    "augmentations": augmentations,
    "choices": choices,
    "heat-map": heat_map,
    "tsne": tsne,
}


def _read(options: argparse.Namespace) -> Sets:
    def prepared(source: str) -> jr.Spectra:
        return preprocess(load(source), options.preprocessing)

    def split(source: str) -> DataSet:
        if source == "bacteria_id" and is_published(source):  # the paper's split
            return Holdout(prepared("bacteria_id:finetune"), prepared("bacteria_id:test"))
        return random_split(prepared(source), options.test_share) if options.test_share else prepared(source)

    return {name: split(source) for name, source in named_data(options.data).items()}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line."""
    parser = make_parser("scdc", __doc__, PARTS, [*CLUSTERERS, *FEW_LABELS, *EVERY_LABEL], folds=5)
    add, default = parser.add_argument, "(default: %(default)s)"
    add("data", nargs="+", metavar="DATA", help="files, folders or names: bacteria_id, marine_pathogens")
    add("--budgets", nargs="+", default=["5%", "10%"], help=f"shares, or counts a class {default}")
    add("--test-share", type=share, help="in place of folds, a random split as in the paper, such as 0.4")
    add("--points", type=count, default=1024, help=f"a spectrum, in the every-label part {default}")
    add("--temperatures", nargs="+", type=float, default=[0.1, 0.2, 0.4, 0.8, 1.6], help=default)
    add("--thresholds", nargs="+", type=float, default=[0.2, 0.4, 0.6, 0.8], help=default)
    execute(parser, arguments, _read, PARTS)


if __name__ == "__main__":
    main()
