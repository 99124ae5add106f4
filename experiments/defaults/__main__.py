"""The accuracy of jaxraman's defaults on raw, labelled spectra, and how far their answers can be trusted."""

import argparse
from collections.abc import Sequence

import jaxraman as jr
from experiments.command import execute, make_parser
from experiments.data import labelled, load
from experiments.defaults import accuracy, trust
from jaxraman.evaluation.problems import named_data

PARTS = {
    "few-labels": accuracy.few_labels,
    "new-groups": accuracy.new_groups,
    "every-label": accuracy.every_label,
    "clusters": accuracy.clusters,
    "maps": accuracy.maps,
    "ablation": accuracy.ablation,
    "calibration": trust.calibration,
    "novelty": trust.novelty,
    "suggestions": trust.suggestions,
}


def _read(options: argparse.Namespace) -> dict[str, jr.Spectra]:
    return {name: labelled(load(source)) for name, source in named_data(options.data).items()}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser("defaults", __doc__, PARTS, accuracy.METHODS, folds=5, recipe="raman")
    parser.add_argument("data", nargs="+", metavar="DATA", help="files, folders or public names")
    execute(parser, arguments, _read, PARTS)


if __name__ == "__main__":
    main()
