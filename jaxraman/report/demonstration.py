"""The study that ``jaxraman demo`` runs: simulated bacteria, few labels, and batches kept back."""

from typing import Any, NamedTuple

import numpy as np

from jaxraman.auto.classifier import AutoClassifier
from jaxraman.datasets import simulate
from jaxraman.evaluation.budgets import thin_labels
from jaxraman.evaluation.validation import Validation, logistic_baseline
from jaxraman.features.prepared import Prepared
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import encode_labels

_CLASSES, _BATCHES, _A_BATCH, _LABELS_A_CLASS = 6, 8, 36, 5


class Study(NamedTuple):
    """Partly labelled spectra to fit on, and labelled ones of other batches to test on."""

    training: Spectra
    test: Spectra


def simulated_study(seed: int) -> Study:
    """Half of each simulated strain's batches for training, with five labels a strain; half for testing."""
    spectra = simulate(_CLASSES, _BATCHES * _A_BATCH, n_batches=_BATCHES, random_state=seed)
    held_out = np.arange(len(spectra)) // _A_BATCH % _BATCHES >= _BATCHES // 2
    training = spectra[~held_out]
    return Study(
        training.replace(labels=thin_labels(training.labels, _LABELS_A_CLASS, seed)), spectra[held_out]
    )


def score_study(model: AutoClassifier, study: Study) -> Validation:
    """The results on the test batches of `model`, fitted on the others, and of logistic regression."""
    training, test = study
    classes, truth = encode_labels(test.labels)
    both = Spectra(np.vstack([training.intensity, test.intensity]), training.axis)
    codes = np.concatenate([encode_labels(training.labels)[1], truth])
    split = np.arange(len(training)), np.arange(len(training), len(both))
    ours, theirs = model.predict_proba(test), logistic_baseline(Prepared(both), codes, [split])
    batches: Any = test.groups
    protocol = (
        f"Balanced accuracy on {len(test)} simulated spectra from {len(set(batches))} batches that took no "
        f"part in training, after {_LABELS_A_CLASS} labels a class."
    )
    return Validation(classes, np.arange(len(test)), truth, batches, ours, theirs, protocol)
