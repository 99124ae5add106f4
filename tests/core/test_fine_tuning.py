import chex
import numpy as np
import pytest
from sklearn.base import clone

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.preprocessing import SNV


@pytest.fixture(scope="module", params=[jr.SCDC, jr.RamanNet])
def first(request, easy):
    return request.param(steps=100, preprocessing=SNV(), random_state=0).fit(easy)


def test_it_begins_where_the_other_model_ended(first, make_easy):
    new = make_easy(points=90, seed=1)
    still = clone(type(first)(start=first, steps=50, learning_rate=0)).fit(new)
    chex.assert_trees_all_equal(
        (still.weights_["params"], still.features_), (first.weights_["params"], first.features_)
    )
    np.testing.assert_array_equal(still.axis_, first.axis_)
    assert (still.predict(new) == new.labels).all()


def test_new_classes_get_a_new_last_layer_and_the_model_saves(first, easy, tmp_path):
    two = easy[:40].replace(labels=["x"] * 20 + ["y"] * 20)
    still = type(first)(start=first, steps=50, learning_rate=0, random_state=1).fit(two).weights_["params"]
    same = {layer: str(values) == str(first.weights_["params"][layer]) for layer, values in still.items()}
    assert [layer for layer in same if not same[layer]] == ["category"]
    jr.save(type(first)(start=first, steps=50, random_state=0).fit(two), tmp_path / "model")
    assert (jr.load(tmp_path / "model").predict(two) == two.labels).all()


def test_pretraining_without_labels_lets_one_label_a_class_do(make_easy):
    pretrained = jr.SCDCClustering(3, steps=100, random_state=0).fit(make_easy())
    few, new = make_easy(each=1, seed=1), make_easy(seed=2)
    assert jr.SCDC(start=pretrained, steps=100, random_state=0).fit(few).score(new, new.labels) == 1


def test_a_start_that_cannot_serve_is_named(easy):
    with pytest.raises(InputError, match="start takes a fitted"):
        jr.SCDC(start=jr.SCDC()).fit(easy)
    with pytest.raises(InputError, match="width is 32, but the weights of start need 128"):
        jr.SCDC(start=jr.SCDC(steps=50).fit(easy), width=32).fit(easy)


def test_a_model_shows_its_preprocessing(first, easy):
    np.testing.assert_allclose(
        first.preprocess(easy.intensity), SNV().fit_transform(easy.intensity), atol=1e-5
    )
