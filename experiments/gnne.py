"""The tables and figures of the GNNE paper (doi 10.1007/s12145-022-00917-1)."""

import argparse
from collections.abc import Sequence
from typing import Any

import jaxraman as jr
from experiments.command import Run, count, execute, make_parser
from experiments.data import load, preprocess
from experiments.figures import plot_curves
from experiments.output import panels, title
from jaxraman.evaluation.problems import named_data

Sets = dict[str, jr.Spectra]

PLACE_NEW_SPECTRA = ["gnne", "gnne-paper", "kernel-pca", "isomap"]
METHODS = [*PLACE_NEW_SPECTRA, "mds", "tsne"]
METRICS = [
    "accuracy",
    *(f"{score}_{mean}" for score in ("precision", "recall") for mean in ("micro", "macro")),
]
METRICS += ["f1_macro", "mcc", "trustworthiness"]


def whole(run: Run, sets: Sets) -> None:
    """The paper's protocol: embed every spectrum, then cross-validate the forest on folds of spectra."""
    _sweep(run, METHODS, {name: spectra.replace(groups=None) for name, spectra in sets.items()}, "whole")


def refit(run: Run, sets: Sets) -> None:
    """The embedding is refitted inside folds that keep each sample or subject whole."""
    _sweep(run, PLACE_NEW_SPECTRA, sets, "refit")


def maps(run: Run, sets: Sets) -> None:
    """Figs. 6 to 10: every set in two dimensions."""
    methods = run.chosen(METHODS)
    figure, axes = panels(len(sets), len(methods), 3.6, 3)
    for row, (data, spectra) in zip(axes, sets.items(), strict=True):
        for ax, name in zip(row, methods, strict=True):
            points = run.make(name, n_components=2, **_settings(name)).fit_transform(spectra.intensity)
            title(jr.report.plot_embedding(points, spectra.labels, ax), data, name)
            if ax is not row[-1] and ax.get_legend():
                ax.get_legend().remove()
    run.output.figure("maps", figure)


def _settings(name: str) -> dict[str, Any]:
    # Every method's input is smoothed already.
    return {"preprocessing": None} if name == "gnne-paper" else {}


def _sweep(run: Run, methods: Sequence[str], sets: Sets, protocol: str) -> None:
    if not (variants := {name: (name, [_settings(name)]) for name in run.chosen(methods)}):
        return
    results = run.compare(variants, sets, dimensions=run.options.dimensions, protocol=protocol)
    table = run.output.scores(protocol, results, METRICS)
    figure, axes = panels(2, len(sets), 3.8, 3)
    for column, (data, rows) in zip(axes.T, table.groupby("data", sort=False), strict=True):
        for ax, metric in zip(column, ["accuracy", "trustworthiness"], strict=True):
            curves = rows.pivot(index="dimensions", columns="method", values=metric)[list(variants)]
            plot_curves(curves, ax, data, metric, marker="o", ms=4)
            ax.set_xticks(run.options.dimensions)
    run.output.figure(protocol, figure)


PARTS = {"whole": whole, "refit": refit, "maps": maps}


def _read(options: argparse.Namespace) -> Sets:
    sources = named_data(options.data)
    return {name: preprocess(load(source), options.preprocessing) for name, source in sources.items()}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line."""
    parser = make_parser("gnne", __doc__, PARTS, METHODS, folds=10)
    names = "coffee, fresh_meat, olive_oil, fruit_purees, covid_serum"
    parser.add_argument("data", nargs="+", metavar="DATA", help=f"files, folders or names: {names}")
    parser.add_argument(
        "--dimensions", nargs="+", type=count, default=[2, 3, 5, 10, 15, 20], help="(default: %(default)s)"
    )
    execute(parser, arguments, _read, PARTS)


if __name__ == "__main__":
    main()
