import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.preprocessing import SNV, Crop


def test_the_predictor_is_the_models_own_function_under_every_transformation(fitted, easy):
    predictor, x = fitted.predictor(), easy.intensity[::10].astype(np.float32)
    found = np.asarray(jax.jit(lambda model, rows: jax.vmap(model)(rows))(predictor, x))
    if hasattr(fitted, "predict_proba"):
        np.testing.assert_allclose(found, fitted.predict_proba(x), atol=2e-3)
    elif hasattr(fitted, "predict"):
        np.testing.assert_array_equal(found.argmax(axis=1), fitted.predict(x))
        np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)
    else:
        np.testing.assert_allclose(found, fitted.transform(x), atol=1e-3)


@pytest.fixture(scope="module")
def soft(easy):
    return jr.SCDC(steps=50, learning_rate=1e-3, preprocessing=SNV(), random_state=0).fit(easy)


def test_its_gradient_matches_differences_of_predict_proba(soft, easy):
    x, direction = easy.intensity[0], np.random.default_rng(0).normal(size=64) * 1e-2
    gradient = jax.jit(jax.grad(lambda row: jnp.log(soft.predictor()(row)[1])))(x.astype(np.float32))
    ahead, behind = np.log(soft.predict_proba(np.stack([x + direction, x - direction]))[:, 1])
    assert abs(ahead - behind) > 1e-3
    assert gradient @ direction == pytest.approx((ahead - behind) / 2, rel=0.05)


def test_the_estimators_own_methods_can_be_compiled(soft, easy):
    x = easy.intensity[:4].astype(np.float32)
    for function in (soft.predict_proba, soft.predictor()):
        np.testing.assert_allclose(jax.jit(function)(x), soft.predict_proba(x), atol=1e-4)


def test_a_refit_answers_anew(easy):
    model = jr.LinearClassifier().fit(easy)
    model.predict(easy)
    assert (model.fit(easy, easy.labels[::-1]).predict(easy) == easy.labels[::-1]).all()


RUN = """
import sys, jax, numpy as np
program = jax.export.deserialize(open(sys.argv[1], "rb").read())
assert {"cpu", "cuda", "tpu"} <= set(program.platforms) and "jaxraman" not in sys.modules
x = np.load(sys.argv[2])
np.save(sys.argv[2], np.concatenate([program.call(x[:1]), program.call(x[1:])]))
"""


def test_an_export_runs_with_jax_alone_on_any_number_of_spectra(easy, tmp_path):
    model = jr.RamanNet(steps=50, preprocessing=jr.preprocessing.recipe("raman"), random_state=0)
    pipeline = make_pipeline(Crop(650, 1750), model).fit(easy, easy.labels)
    jr.export(pipeline, tmp_path / "model")
    np.save(tmp_path / "x.npy", easy.intensity[::9].astype(np.float32))
    subprocess.run([sys.executable, "-c", RUN, tmp_path / "model", tmp_path / "x.npy"], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), pipeline.predict_proba(easy[::9]), atol=2e-3)
    with pytest.raises(InputError, match="can be exported"):
        jr.export(SNV().fit(easy), tmp_path / "model")
