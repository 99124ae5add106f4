import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import JaxramanWarning, ReadError
from jaxraman.io.tables import large as large_tables

pytestmark = pytest.mark.filterwarnings("error")
AXIS = np.linspace(950.5, 1080.25, 12).round(2)
Y = np.random.default_rng(0).gamma(3, 500, (4, 12)).round(2)
LABELS = ["Käse", "Käse", "Na", "-2"]
TABLES = {
    "rows": [["name", "Label", *AXIS], *([f"s{i}", LABELS[i], *Y[i]] for i in range(4))],
    "label last": [[*AXIS, "class"], *([*Y[i], LABELS[i]] for i in range(4))],
    "label first": [["class", *AXIS], *([LABELS[i], *Y[i]] for i in range(4))],
    "worded axis": [[*(f"X{x}" for x in AXIS), "class"], *([*Y[i], LABELS[i]] for i in range(4))],
    "columns": [["Wavenumber", *LABELS], *zip(AXIS, *Y, strict=True)],
    "long": [
        ["sample", "species", "wavenumber", "intensity"],
        *([f"s{i}", LABELS[i], AXIS[j], Y[i, j]] for i in range(4) for j in range(12)),
    ],
    "long by axis": [
        ["intensity", "id", "label", "shift"],
        *([Y[i, j], i, LABELS[i], AXIS[j]] for j in range(12) for i in range(4)),
    ],
}
FORMS = {
    "clean": lambda text: text,
    "semicolons and commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "spaces": lambda text: text.replace(",", "  "),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: (
        '"' + text.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"'
    ),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "titles": lambda text: 'Run 7, 5" dish\n\n' + text + "\nEnd of report\n",
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
}


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def take_files_for_large(monkeypatch):
    for name, value in (("_LARGE_BYTES", 0), ("_OPENING_BYTES", 300)):
        monkeypatch.setattr(large_tables, name, value)


def assert_whole(spectra):
    assert_array_equal(spectra.axis, AXIS)
    assert_allclose(spectra.intensity, Y, rtol=1e-14)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("table", TABLES)
def test_every_form_reads_as_the_clean_file(save, monkeypatch, table, form, large):
    if large:
        take_files_for_large(monkeypatch)
    spectra = jr.read(save(FORMS[form](text_of(TABLES[table]))))
    assert_whole(spectra)
    assert list(spectra.labels) == LABELS


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("spoil", ["12O3", "#DIV/0!", "1_2"])
@pytest.mark.parametrize("line", [1, 2, -1])
@pytest.mark.parametrize("table", ["rows", "label last", "worded axis", "columns", "long"])
def test_text_among_the_numbers_is_refused(save, monkeypatch, table, line, spoil, large):
    if large:
        take_files_for_large(monkeypatch)
    rows = [list(row) for row in TABLES[table]]
    rows[line][3] = spoil
    with pytest.raises(ReadError, match="in place of a number"):
        jr.read(save(rows))


@pytest.mark.parametrize("column", [2, 5, -1])
@pytest.mark.parametrize("spoil", ["", "#REF!", "about {}"])
def test_a_broken_axis_row_is_refused(save, column, spoil):
    rows = [list(row) for row in TABLES["rows"]]
    rows[0][column] = spoil.format(rows[0][column])
    with pytest.raises(ReadError, match="axis values is broken"):
        jr.read(save(rows))


@pytest.mark.parametrize("table", ["rows", "columns", "long"])
def test_a_cut_last_line_is_refused(save, table):
    with pytest.raises(ReadError, match="cells"):
        jr.read(save([*TABLES[table][:-1], TABLES[table][-1][:3]]))


def test_a_row_of_totals_is_not_a_spectrum(save):
    assert_whole(jr.read(save([*TABLES["label first"], ["Total", *Y.sum(0)]])))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("transposed", [False, True])
def test_frames_saved_by_pandas_with_their_index(tmp_path, suffix, transposed):
    frame = pd.DataFrame(Y, columns=AXIS)
    frame = (frame.T if transposed else frame).rename(columns=str)
    path = tmp_path / f"frame.{suffix}"
    getattr(frame, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path)
    assert_whole(jr.read(path))


def test_pairs_of_columns_keep_their_own_axes(save):
    with pytest.warns(JaxramanWarning, match="resampled"):
        spectra = jr.read(save(zip(AXIS, 2 * AXIS**1.5 % 7, AXIS + 3, Y[1], strict=True)))
    assert_allclose(spectra.intensity[1], np.interp(spectra.axis, AXIS + 3, Y[1]))


def test_shuffled_and_repeated_axis_values(save):
    order = np.random.default_rng(1).permutation(12)
    assert_array_equal(jr.read(save(zip(AXIS[order], Y[0, order], strict=True))).intensity, Y[:1])
    with pytest.warns(JaxramanWarning, match="averaged"):
        spectra = jr.read(save([["shift", "counts"], *zip(AXIS, Y[0], strict=True), [AXIS[-1], 0]]))
    assert spectra.intensity[0, -1] == Y[0, -1] / 2


def test_headerless_series_and_stacked_spectra(save):
    series = jr.read(save([10 * i, AXIS[j], Y[i, j]] for i in range(4) for j in range(12)))
    assert_whole(series)
    assert series.coordinates.ravel().tolist() == [0, 10, 20, 30]
    assert_whole(jr.read(save([AXIS[j], Y[i, j]] for i in range(4) for j in range(12))))


def test_a_comma_that_may_group_thousands_needs_the_option(save):
    path = save("400;1,234\n401;2,500\n402;3,125\n")
    with pytest.raises(ReadError, match="--decimal"):
        jr.read(path)
    assert jr.read(path, decimal=",").intensity[0, 0] == 1.234
    assert jr.read(path, decimal=".").intensity[0, 0] == 1234


def test_two_possible_axes_need_the_option(save):
    path = save([["", *AXIS], *([2.5 * (i + 1), *Y[i]] for i in range(4))])
    with pytest.raises(ReadError, match="--layout"):
        jr.read(path)
    assert_whole(jr.read(path, layout="rows"))


def test_a_bare_matrix_takes_its_axis_and_labels_from_options(save):
    path = save([*Y[i], i % 2] for i in range(4))
    with pytest.raises(ReadError, match="--axis"):
        jr.read(path)
    spectra = jr.read(path, axis=save(zip(AXIS), "axis.txt"), label_column="13")
    assert_whole(spectra)
    assert list(spectra.labels) == ["0", "1", "0", "1"]
    assert jr.read(path, axis="600:1800").axis[1] == 700
    assert jr.read(path, layout="rows").unit == "index"


def test_rival_label_columns_need_the_option(save):
    path = save([["colour", "site", *AXIS], *(["ab"[i % 2], "cd"[i // 2], *Y[i]] for i in range(4))])
    with pytest.warns(JaxramanWarning, match="--label-column"):
        assert jr.read(path).labels is None
    spectra = jr.read(path, label_column="Site", group_column="colour")
    assert (list(spectra.labels), list(spectra.groups)) == (list("ccdd"), list("abab"))


def test_nanometres_become_raman_shift(save):
    path = save("#Range (nm)=\t790...810\n#Laser (nm)=\t785\n790\t1\n800\t5\n810\t2\n", "a.txt")
    with pytest.warns(JaxramanWarning, match="--raman-shift"):
        assert jr.read(path).unit == "nm"
    with pytest.warns(JaxramanWarning, match="became Raman shift"):
        assert jr.read(path, raman_shift=True).axis[1] == pytest.approx(238.85, abs=0.01)
    assert jr.read(path, laser=532).axis[1] == pytest.approx(6296.99, abs=0.01)


def test_another_encoding_by_option(save):
    text = text_of([["label", *AXIS], ["大腸菌", *Y[0]]])
    assert list(jr.read(save(text.encode("shift_jis")), encoding="shift_jis").labels) == ["大腸菌"]


@pytest.mark.parametrize("labels", [["blank", "1", "2", "3"], ["1", "2", "2", "blank"], ["a", "a", "1", "1"]])
@pytest.mark.parametrize("heading", ["label", "Coffee"])
def test_numbered_and_worded_labels_together(save, labels, heading):
    rows = save([[heading, *AXIS], *([labels[i], *Y[i]] for i in range(4))])
    points = ([labels[i], AXIS[j], Y[i, j]] for i in range(4) for j in range(12))
    for path in (rows, save([[heading, "shift", "counts"], *points], "long.csv")):
        spectra = jr.read(path, label_column=heading)
        assert_whole(spectra)
        assert list(spectra.labels) == labels


def test_a_line_of_counts_above_the_data_is_not_taken_for_a_point(tmp_path):
    path, data = tmp_path / "a.txt", "".join(f"{400 + 2 * point} {point % 7}\n" for point in range(200))
    path.write_text(f"1 200\n{data}")
    with pytest.raises(ReadError, match="leaps from 1 to 400"):
        jr.read(path)
    path.write_text(f"# 1 200\n{data}")
    assert jr.read(path).shape == (1, 200)


@pytest.mark.parametrize("form", ["clean", "tabs and commas", "latin-1"])
def test_a_large_map_is_read_without_passing_through_python(save, monkeypatch, form):
    take_files_for_large(monkeypatch)
    monkeypatch.setattr("jaxraman.io.formats.text.decoded", None)
    rows = [[i % 2 / 2, i // 2 / 2, AXIS[j], Y[i, j]] for i in range(4) for j in range(12)]
    spectra = jr.read(save(FORMS[form](text_of([["X (µm)", "Y (µm)", "Wave", "Intensity"], *rows]))))
    assert_whole(spectra)
    assert spectra.coordinates.tolist() == [[0, 0], [0.5, 0], [0, 0.5], [0.5, 0.5]]
