import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.spectra.labels import is_placeholder, usual_spellings

AWKWARD = [
    "=1+1",
    "'=x",
    "-1",
    "NA",
    "007",
    "1,5",
    " a ",
    'q"',
    "a\r\nb",
    "#1",
    "a;b\tc",
    "400",
    "Total",
]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
TEXT = TEXT.filter(lambda text: text.strip() and not is_placeholder(text))


@st.composite
def any_spectra(draw):
    count, points = draw(st.integers(1, 5)), draw(st.sampled_from([2, 3, 9, 40]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))

    def column(values, **kind):
        drawn = st.lists(values, min_size=count, max_size=count, **kind).filter(any)
        return draw(drawn.filter(lambda texts: not usual_spellings(texts)))

    axis = draw(st.sampled_from([np.arange(points), np.cumsum(rng.random(points)) * 99 - 50]))
    intensity = rng.normal(size=(count, points)) * draw(st.sampled_from([0, 1e-9, 1, 1e9]))
    return jr.Spectra(
        np.sort(intensity) if draw(st.booleans()) else intensity,
        axis,
        labels=column(st.none() | TEXT) if draw(st.booleans()) else None,
        groups=np.array(column(st.none() | TEXT), object) if draw(st.booleans()) else None,
        names=column(TEXT, unique=True),
        unit=draw(st.sampled_from(["cm-1", "nm", "index", "THz"])),
        coordinates=rng.random((count, draw(st.integers(1, 4)))) if draw(st.booleans()) else None,
    )


@pytest.mark.parametrize("suffix", ["csv", "npz", "parquet"])
@settings(max_examples=80, derandomize=True, deadline=None)
@given(spectra=any_spectra())
@example(spectra=jr.Spectra(np.zeros((3, 2)), [400, 500], names=["a", "b", "Total"]))
@example(spectra=jr.Spectra([0, 0], [0, 1], labels=["a\r\nb"], names=["a;b\tc"]))
@example(spectra=jr.Spectra(np.zeros((2, 2)), [0, 1], labels=["X", "400"], names=["a", "400"]))
def test_what_is_written_reads_back_whole(tmp_path_factory, suffix, spectra):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{suffix}"
    jr.write(spectra, path)
    again = jr.read(path)
    for field, value in vars(spectra).items():
        if field != "origins":
            assert_array_equal(getattr(again, field), value, err_msg=field)


@pytest.mark.parametrize(
    ("suffix", "labels"), [("npz", [3, -1]), ("csv", ["3", None]), ("parquet", ["3", None])]
)
def test_unlabelled_numbers_stay_unlabelled(tmp_path, suffix, labels):
    jr.write(jr.Spectra(np.eye(2), [400, 500], labels=[3, -1]), tmp_path / f"a.{suffix}")
    assert list(jr.read(tmp_path / f"a.{suffix}").labels) == labels


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        jr.write(jr.Spectra([1, 2], [400, 500]), tmp_path / "a.spc")
    assert not list(tmp_path.iterdir())


def test_results_hold_no_formula(tmp_path):
    frame = pd.DataFrame({"=A1": pd.Categorical(["=1+1", "\t@x"]), "label": ["-1", None], "score": [-1.5, 2]})
    jr.io.write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=A1", "label", "score"],
            ["'=1+1", "-1", "-1.5"],
            ["'\t@x", "", "2.0"],
        ]
    assert frame.iloc[0, 0] == "=1+1"
