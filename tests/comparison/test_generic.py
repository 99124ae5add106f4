import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.evaluation.contenders import make_contenders
from jaxraman.methods import METHODS
from jaxraman.methods.fixmatch import FixMatchMethod
from tests.comparison.small import SMALL, peaks

X, LABELS = peaks(20)
FEW = np.where(np.arange(60) % 20 < 3, LABELS, -1)
NEW, TRUTH = peaks(15, seed=1)
QUICK = {"steps": 100, "learning_rate": 0.01}


@pytest.mark.parametrize("name", SMALL)
def test_each_method_learns_and_survives_saving(name, tmp_path):
    arguments = {"settings": SMALL[name] | QUICK, "random_state": 0}
    if "classify" in METHODS[name].tasks:
        model = jr.NeuralClassifier(name, **arguments).fit(X, FEW)
        np.testing.assert_array_equal(model.predict(NEW), TRUTH)
    else:
        model = jr.NeuralClusterer(name, n_clusters=3, **arguments).fit(X)
        assert adjusted_rand_score([*LABELS, *TRUTH], [*model.labels_, *model.predict(NEW)]) == 1
        assert (model.cluster_centers_ is None) == (name == "contrastive-clustering")
    jr.save(model, tmp_path / "model")
    loaded = jr.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    assert loaded.get_params() == model.get_params()


class Penalised(FixMatchMethod):
    penalty: float = 0.0

    def loss(self, params, state, batch, step):
        terms, state = super().loss(params, state, batch, step)
        return terms | {"penalty": self.penalty * (params["category"]["kernel"] ** 2).sum()}, state


def test_a_researchers_own_loss_is_swept_in_one_stack(tmp_path):
    settings = [{"steps": 50, "width": 8, "penalty": penalty} for penalty in (0, 10)]
    models = [jr.NeuralClassifier.whitened(Penalised, settings=each, random_state=0) for each in settings]
    assert jr.fit_stacked(models, [X, X], [FEW, FEW], stack=2) == [None, None]
    free, held = (np.linalg.norm(model.weights_["params"]["category"]["kernel"]) for model in models)
    assert held < free / 2
    assert models[0].settings_["encoder"] == jr.SCDC().encoder
    with pytest.raises(InputError, match="cannot be saved"):
        jr.save(models[0], tmp_path / "model")


def test_a_registered_method_is_named_swept_and_saved(tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "penalised", None)  # so that it is gone afterwards
    del METHODS["penalised"]
    jr.methods.register("penalised", Penalised)
    grid = {"penalised-whitened": {"steps": 50, "width": 8, "penalty": [0.0, 10.0]}}
    table = jr.compare("penalised-whitened", jr.Spectra(X, np.arange(X.shape[1]), LABELS), folds=2, grid=grid)
    free, held = table.groupby("param_penalty")["log_loss"].mean()
    assert free < held
    model = jr.NeuralClassifier.whitened(Penalised, settings={"steps": 50, "width": 8}).fit(X, FEW)
    jr.save(model, tmp_path / "model")
    np.testing.assert_array_equal(jr.load(tmp_path / "model").predict_proba(NEW), model.predict_proba(NEW))
    with monkeypatch.context() as elsewhere, pytest.raises(InputError, match=r"'penalised'.*register"):
        elsewhere.delitem(METHODS, "penalised")
        jr.load(tmp_path / "model")
    with pytest.raises(InputError, match="one of jaxraman's"):
        jr.methods.register("scdc", Penalised)


@pytest.mark.parametrize(
    "point", [{"penalty": 3.0}, {"settings__penalty": 3.0}, {"settings": {"penalty": 3.0}}]
)
def test_sweeping_a_setting_keeps_the_preset_and_the_other_settings(point):
    model = jr.NeuralClassifier.whitened(Penalised, settings={"width": 8})
    (contender,) = make_contenders({"ours": model}, {"ours": point}, [None])
    given = contender.make(0, 3)._given()
    assert (given["penalty"], given["width"], given["encoder"]) == (3, 8, jr.SCDC().encoder)
    assert clone(model).set_params(**point)._given()["encoder"] == jr.SCDC().encoder
    assert model.settings == {"width": 8}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: jr.NeuralClassifier("simclr").fit(X, FEW), "takes scdc, supervised.*not 'simclr'"),
        (lambda: jr.NeuralClusterer("fixmatch").fit(X), "not 'fixmatch'"),
        (lambda: jr.NeuralClassifier(settings={"treshold": 1}).fit(X, FEW), "no setting 'treshold'"),
        (lambda: jr.NeuralClassifier(settings={"steps": 0}).fit(X, FEW), "steps must be"),
        (lambda: jr.NeuralClassifier(settings=[1]).fit(X, FEW), "takes a dict"),
        (lambda: jr.NeuralClassifier.whitened("resnet"), "a network of its own"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
