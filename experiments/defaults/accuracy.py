"""The default estimators beside classical ones, on the same splits and the same preprocessing."""

import jaxraman as jr
from experiments.command import Run
from experiments.data import preprocess

Sets = dict[str, jr.Spectra]

LABELS_A_CLASS = 5
_FEW = ["scdc", "linear", "logistic", "lda"]
_EVERY = ["ramannet", "linear", "logistic", "lda"]
_CLUSTERERS = ["scdc-clustering", "kmeans", "gmm", "spectral"]
_EMBEDDERS = ["gnne", "pca", "isomap"]
METHODS = [*_FEW, *_EVERY, *_CLUSTERERS, *_EMBEDDERS]

_ABLATIONS = {
    "the default": {},
    "the embedding contrast": {"embedding_weight": 1.0},
    "no category contrast": {"category_weight": 0.0},
    "no entropy term": {"entropy_weight": 0.0},
    "no self-calibration": {"pseudo_weight": 0.0},
    "supervised loss only": {"pseudo_weight": 0, "category_weight": 0, "entropy_weight": 0},
    "no neighbour views": {"augmentations": ("noise", "difference")},
    "equal class sizes": {"equal_classes": True},
    "no whitening": {"features": "spectra"},
}


def _prepared(run: Run, sets: Sets, grouped: bool) -> Sets:
    prepared = {name: preprocess(spectra, run.options.preprocessing) for name, spectra in sets.items()}
    return prepared if grouped else {name: spectra.replace(groups=None) for name, spectra in prepared.items()}


def few_labels(run: Run, sets: Sets) -> None:
    """Five labels a class, tested on other spectra of the same samples."""
    run.table("few-labels", _FEW, _prepared(run, sets, False), ["balanced_accuracy"], budgets=LABELS_A_CLASS)


def new_groups(run: Run, sets: Sets) -> None:
    """Five labels a class, tested on other patients or replicates."""
    if known := {name: spectra for name, spectra in sets.items() if spectra.groups is not None}:
        run.table(
            "new-groups", _FEW, _prepared(run, known, True), ["balanced_accuracy"], budgets=LABELS_A_CLASS
        )


def every_label(run: Run, sets: Sets) -> None:
    run.table("every-label", _EVERY, _prepared(run, sets, True), ["balanced_accuracy"])


def clusters(run: Run, sets: Sets) -> None:
    run.table(
        "clusters", _CLUSTERERS, _prepared(run, sets, False), ["nmi", "matched_accuracy"], protocol="whole"
    )


def maps(run: Run, sets: Sets) -> None:
    metrics = ["trustworthiness", "balanced_accuracy"]
    run.table("maps", _EMBEDDERS, _prepared(run, sets, False), metrics, protocol="refit")


def ablation(run: Run, sets: Sets) -> None:
    """`few_labels`, with one part of the default SCDC taken out or put in at a time."""
    variants = {row: ("scdc", [settings]) for row, settings in _ABLATIONS.items()}
    results = run.compare(variants, _prepared(run, sets, False), budgets=LABELS_A_CLASS)
    run.output.scores("ablation", results, ["balanced_accuracy"])
