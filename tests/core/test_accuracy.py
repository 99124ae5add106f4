"""The defaults against logistic regression, on the same prepared spectra."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

import jaxraman as jr


def gain_over_logistic(model, spectra, labels_a_class, never_labelled=None):
    x = jr.preprocessing.recipe("raman").fit_transform(spectra.intensity)
    y = np.unique(spectra.labels, return_inverse=True)[1]
    gains = []
    # With five labels a class, one draw of them moves the gain by five points.
    for split in range(4 if labels_a_class else 1):
        train, test = train_test_split(np.arange(len(y)), test_size=0.4, stratify=y, random_state=split)
        given = np.full(len(y), -1)
        for code in set(y) - {never_labelled}:
            given[train[y[train] == code][:labels_a_class]] = code
        test = test[y[test] != never_labelled]
        peer = LogisticRegression(max_iter=1000).fit(x[given >= 0], y[given >= 0])
        model.fit(x[train], given[train])
        ours, theirs = (balanced_accuracy_score(y[test], each.predict(x[test])) for each in (model, peer))
        gains.append(ours - theirs)
    return np.mean(gains)


@pytest.mark.parametrize(
    ("classes", "sizes", "never_labelled"),
    [(30, 40, None), (4, [500, 50, 500, 50], None), (5, 120, 4)],
    ids=["30 classes", "10:1 imbalance", "a class with no labels"],
)
def test_scdc_gains_on_simulated_spectra(classes, sizes, never_labelled):
    spectra = jr.datasets.simulate(classes, sizes, random_state=11)
    assert gain_over_logistic(jr.SCDC(random_state=0), spectra, 5, never_labelled) > 0.05


@pytest.mark.parametrize(("model", "labels_a_class"), [(jr.SCDC, 5), (jr.RamanNet, None)])
@pytest.mark.parametrize("name", ["covid_serum", "fruit_purees", "fresh_meat"])
def test_defaults_keep_up_on_real_spectra(shared, name, model, labels_a_class):
    spectra = jr.read(shared / "data" / f"{name}.npz")
    assert gain_over_logistic(model(random_state=0), spectra, labels_a_class) > -0.02
