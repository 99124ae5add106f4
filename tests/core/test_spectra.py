import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.spectra.labels import encode_labels


@given(st.permutations(range(6)))
def test_any_order_of_the_axis_gives_the_same_spectra(order):
    axis = np.array(order, float)
    spectra = jr.Spectra([axis**2], axis)
    np.testing.assert_array_equal(np.asarray(spectra), [np.arange(6) ** 2])


@given(st.lists(st.floats(600, 1800), min_size=2, max_size=20, unique=True))
def test_resampling_is_linear_interpolation(easy, axis):
    expected = [np.interp(sorted(axis), easy.axis, row) for row in easy.intensity]
    np.testing.assert_allclose(easy.resample(axis).intensity, expected, atol=1e-9)


@pytest.mark.parametrize("rows", [slice(1, 3), [1, 2], np.arange(4) % 3 > 0, (np.array([1, 2]), ...)])
def test_rows_keep_what_is_known_of_them(rows):
    spectra = jr.Spectra(np.eye(4), range(4), list("abcd"), range(4), "1/cm", list("wxyz"), range(4))[rows]
    assert (spectra.labels.tolist(), spectra.names.tolist()) == (["b", "c"], ["x", "y"])
    assert (spectra.groups.tolist(), spectra.coordinates.tolist(), spectra.unit) == (
        [1, 2],
        [[1], [2]],
        "cm-1",
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 2]], [1, 2, 3]), "does not match"),
        (([[1, 2], [3]], [1, 2]), "rectangular"),
        (([[1, 2]], [5, 5]), "repeats the values 5"),
        (([[1, 2]], [5, np.nan]), "NaN"),
        (([[1, 2]], [1, 2], ["a", "b"]), "labels has shape"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        jr.Spectra(*arguments)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([3.0, np.nan, 7.0], [3, 7]),
        ([3, None, 7], [3, 7]),
        (np.array(["aa", -1, "bb"]), ["aa", "bb"]),
        (["-1", " ", "NA"], ["-1", "NA"]),
    ],
)
def test_what_marks_an_unlabelled_row(labels, classes):
    assert [part.tolist() for part in encode_labels(labels)] == [classes, [0, -1, 1]]
