"""Work that is split among cores, or done only once, gives what the plain way gives."""

import itertools
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import jaxraman as jr
from jaxraman._runtime import blocks as chunks
from jaxraman._runtime import threads
from jaxraman.errors import InputError
from jaxraman.preprocessing import SNV


@pytest.fixture(scope="module")
def spectra():
    return jr.datasets.simulate(3, 20, 64)


def test_many_blocks_keep_their_order_and_name_their_bad_row(spectra):
    model = jr.LinearClassifier(preprocessing=SNV()).fit(spectra)
    rows = np.random.default_rng(0).integers(len(spectra), size=2500)
    many = spectra.intensity[rows]
    np.testing.assert_allclose(model.predict_proba(many), model.predict_proba(spectra)[rows], atol=1e-5)
    many[2400, 3] = np.nan
    with pytest.raises(InputError, match="rows 2400,"):
        model.predict(many)


@pytest.mark.parametrize("features", ["blend", "whitened", "spectra"])
def test_a_network_hides_no_value_that_is_not_finite(spectra, features):
    rows = spectra.intensity.copy()
    rows[:, 0] = 1  # a point that gets no weight
    model = jr.GNNE(features=features, steps=50, random_state=0).fit(rows)
    for point, value in itertools.product((0, 9), (np.nan, np.inf, -np.inf)):
        spoilt = rows.copy()
        spoilt[7, point] = value
        with pytest.raises(InputError, match="rows 7,"):
            model.transform(spoilt)


def test_few_labels_among_many_spectra_train_on_the_right_rows(spectra):
    many = spectra[np.arange(5000) % len(spectra)]
    labels = np.where(np.arange(5000) >= 5000 - len(spectra), many.labels, None)
    model = jr.LinearClassifier().fit(many, labels)
    assert (model.predict(spectra) == spectra.labels).all()


@pytest.mark.parametrize("max_rows", [None, 40])
def test_answers_for_the_training_spectra_equal_later_ones(spectra, max_rows):
    settings = {"preprocessing": SNV(), "steps": 50, "max_rows": max_rows, "random_state": 0}
    embedder, clusterer = jr.GNNE(**settings), jr.SCDCClustering(3, **settings)
    np.testing.assert_allclose(embedder.fit_transform(spectra), embedder.transform(spectra), atol=1e-4)
    np.testing.assert_array_equal(clusterer.fit_predict(spectra), clusterer.predict(spectra))


def test_largest_chunks_give_one_shape_and_the_same_rows():
    shapes, rows = [], np.arange(6.0).reshape(3, 2)

    def double(chunk):
        shapes.append(len(chunk))
        return 2 * chunk

    with chunks.largest_chunks():
        np.testing.assert_array_equal(chunks.map_rows(double, rows), 2 * rows)
    chunks.map_rows(double, rows)
    assert shapes == [1024, 32]


def test_overlapping_callers_leave_blas_as_they_found_it():
    def blas_threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    before, entered, may_leave = blas_threads(), threading.Event(), threading.Event()
    second = threading.Thread(
        target=threads.side_by_side, args=([lambda: (entered.set(), may_leave.wait(9))],)
    )
    threads.side_by_side([lambda: (second.start(), entered.wait(9))])
    assert 1 in blas_threads()
    may_leave.set()
    second.join()
    assert blas_threads() == before
