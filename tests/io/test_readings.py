"""Tables in which some rows or columns of numbers are not spectra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import ReadError
from jaxraman.io.tables import large

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
RNG = np.random.default_rng(0)
PIXEL = np.arange(60)
NM = (800 + 1.7 * PIXEL - 0.001 * PIXEL**2).round(3)
LIGHT = (1e7 / NM).round(2)
SHIFT = (1e7 / 785 - 1e7 / NM).round(2)
Y = RNG.gamma(3, 500, (40, 60)).round(1)
DARK, WHITE = RNG.integers(890, 910, 60), RNG.integers(20_000, 21_000, 60)
RAW = (Y[0] + DARK).round(1)
ABSORBANCE = RNG.random(60).round(4)
PERCENT = (100 * 10**-ABSORBANCE).round(3)
WOODS = ["oak", "oak", "elm", "elm"]


def lines(columns, way):
    rows = [[heading, *values] for heading, values in columns]
    return rows if way == "rows" else zip(*rows, strict=True)


@pytest.mark.parametrize("way", ["rows", "columns"])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([("Corrected", Y[0]), ("Raw", RAW), ("Background", DARK)], Y[0]),
        ([("RawCounts", RAW), ("DarkCounts", DARK), ("DarkSubtracted", Y[0])], Y[0]),
        ([("Dark (cts)", DARK), ("Sample (cts)", RAW), ("Sample-Dark (cts)", Y[0])], Y[0]),
        ([("Raw intensity", RAW), ("Baseline", DARK), ("Baseline-corrected intensity", Y[0])], Y[0]),
        ([("Dunkel", DARK), ("Messung", RAW), ("Netto", Y[0])], Y[0]),
        ([("Intensity", Y[0]), ("Std. dev.", DARK)], Y[0]),
        ([("Mean", Y[0]), ("StdDev", DARK)], Y[0]),
        ([("a", Y[0]), ("b", Y[1]), ("Average", Y[:2].mean(0)), ("SD", Y[:2].std(0))], Y[:2]),
        ([("poor", Y[0]), ("average", Y[1]), ("good", Y[2])], Y[:3]),
        ([("Intensity", Y[0]), ("Baseline", DARK), ("Smoothed", Y[1])], Y[0]),
        ([("S", RAW), ("D", DARK), ("S_D", Y[0])], Y[0]),
        ([("Dark", DARK), ("White", WHITE), ("Scope", RAW), ("Reflectance (%)", PERCENT)], PERCENT),
        ([("Ref", WHITE), ("Sample", RAW), ("%T", PERCENT), ("Abs", ABSORBANCE)], ABSORBANCE),
        ([("A", ABSORBANCE), ("T", PERCENT / 100)], ABSORBANCE),
        ([("a %T", PERCENT), ("a Abs", ABSORBANCE), ("b %T", PERCENT), ("b Abs", Y[1])], [ABSORBANCE, Y[1]]),
        ([("Reference", Y[0]), ("batch a", Y[1]), ("batch b", Y[2])], Y[:3]),
        ([("Raw", Y[0]), ("Raw", Y[1]), ("Processed", Y[2]), ("Processed", Y[3])], Y[:4]),
        ([("Dark", Y[0]), ("Medium", Y[1]), ("Light", Y[2])], Y[:3]),
        ([("Rohspektrum", RAW), ("Dunkelspektrum", DARK), ("Spektrum", Y[0])], Y[0]),
        ([("Laser on", RAW), ("Laser off", DARK), ("Difference", Y[0])], Y[0]),
        ([("I0", WHITE), ("I", WHITE * PERCENT / 100), ("A", ABSORBANCE)], ABSORBANCE),
        ([("D", DARK), ("W", WHITE), ("S", DARK + (WHITE - DARK) * PERCENT / 100), ("T", PERCENT)], PERCENT),
        (
            [("A1", ABSORBANCE), ("T1", PERCENT), *(("A2", ABSORBANCE[::-1]), ("T2", PERCENT[::-1])) * 3],
            [ABSORBANCE, *[ABSORBANCE[::-1]] * 3],
        ),
        ([("PET", Y[0]), ("ABS", Y[1]), ("Background", Y[2])], Y[:3]),
        ([("Reference", Y[0]), ("Sample 1", Y[1]), ("Sample 2", Y[2])], Y[:3]),
        ([("a", Y[0]), ("b", Y[1]), ("mixture", Y[0] + Y[1])], [Y[0], Y[1], Y[0] + Y[1]]),
        ([("a", Y[0]), ("b", Y[1]), ("flat", np.ones(60))], [Y[0], Y[1], np.ones(60)]),
        ([("x", Y[0]), ("y", Y[1]), ("z", Y[2])], Y[:3]),
        ([("x", Y[0]), ("1", Y[1]), ("2", Y[2])], Y[:3]),
    ],
)
def test_the_result_of_a_reading_is_its_spectrum(save, columns, expected, way):
    spectra = jr.read(save(lines([("Raman shift", SHIFT), *columns], way)))
    assert_array_equal(spectra.axis, SHIFT)
    assert_allclose(spectra.intensity, np.atleast_2d(expected))


def test_a_last_row_of_means_is_no_sample(save):
    rows = [["Sample", *SHIFT], ["a", *Y[0]], ["b", *Y[1]], ["Mean", *Y[:2].mean(0)]]
    assert list(jr.read(save(rows)).names) == ["a", "b"]


def test_an_axis_in_the_last_column(save):
    spectra = jr.read(save(zip(*Y[:3], SHIFT, strict=True)))
    assert_array_equal(spectra.axis, SHIFT)
    assert_array_equal(spectra.intensity, Y[:3])


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", "   ", "¦"])
def test_a_wide_labelled_table_keeps_its_labels_as_written(save, monkeypatch, delimiter):
    for name, value in (("_LARGE_BYTES", 0), ("_OPENING_BYTES", 700), ("_WIDE", 8)):
        monkeypatch.setattr(large, name, value)
    monkeypatch.setattr("jaxraman.io.formats.text.decoded", None)
    rows, labels = np.tile(Y[:4], (5, 1)), ["µ-strain", "007"] * 10
    lines = [["label", *SHIFT], *([label, *row] for label, row in zip(labels, rows, strict=True))]
    path = save("\r\n".join(delimiter.join(map(str, line)) for line in lines))
    spectra = jr.read(path, delimiter=None if delimiter.isascii() else delimiter)
    assert_array_equal(spectra.intensity, rows)
    assert list(spectra.labels) == labels


@pytest.mark.parametrize(("delimiter", "decimal", "end"), [(",", ".", "\n"), (";", ",", "\r\n")])
def test_a_wide_table_of_numbers_keeps_its_gaps_in_place(save, monkeypatch, delimiter, decimal, end):
    for name, value in (("_LARGE_BYTES", 0), ("_OPENING_BYTES", 700), ("_WIDE", 8)):
        monkeypatch.setattr(large, name, value)
    monkeypatch.setattr("jaxraman.io.formats.text.decoded", None)
    expected = Y.copy()
    expected[3, 20] = expected[-1, 30] = np.nan
    saving = {"sep": delimiter, "decimal": decimal, "lineterminator": end, "header": False}
    assert_array_equal(jr.read(save(pd.DataFrame(expected.T, SHIFT).to_csv(**saving))).intensity, expected)


def test_a_first_spectrum_named_x(save):
    spectra = jr.read(save([["name", *SHIFT], *([name, *row] for name, row in zip("x123", Y, strict=False))]))
    assert list(spectra.names) == list("x123")


def test_stages_without_a_result_need_the_option(save):
    path = save(lines([("nm", NM), ("Sample", RAW), ("Dark", DARK), ("Reference", WHITE)], "columns"))
    with pytest.raises(ReadError, match=r"stages of one reading.*--dataset"):
        jr.read(path)
    assert_array_equal(jr.read(path, dataset="sample").intensity, [RAW])


def test_stages_without_headings(save):
    spectra = jr.read(save(zip(PIXEL, NM, SHIFT, DARK, RAW, Y[0], strict=True)))
    assert_array_equal(spectra.axis, SHIFT)
    assert_array_equal(spectra.intensity, Y[:1])


@pytest.mark.parametrize("way", ["rows", "columns"])
@pytest.mark.parametrize(
    "axes",
    [
        [("Wavelength (nm)", NM), ("Raman shift (cm-1)", SHIFT)],
        [("cm-1", SHIFT), ("nm", NM)],
        [("Pixel", PIXEL), ("Wavelength", NM), ("Wavenumber", SHIFT)],
        [("Pixel", PIXEL), ("Abs. wavenumber", LIGHT), ("Shift", SHIFT)],
        [("", NM), ("", SHIFT)],
        [("Welle", NM), ("Zahl", SHIFT)],
    ],
)
def test_a_second_axis_is_no_spectrum(save, axes, way):
    spectra = jr.read(save(lines([*axes, *zip(WOODS, Y, strict=False)], way)))
    assert_array_equal(spectra.axis, SHIFT)
    assert_array_equal(spectra.intensity, Y[:4])
    assert (spectra.unit, list(spectra.labels)) == ("cm-1", WOODS)


def test_two_axis_rows_above_numbered_or_unnamed_spectra(save):
    for rows in ([NM, SHIFT, *Y[:4]], [["nm", *NM], ["cm-1", *SHIFT], *([i, *Y[i]] for i in range(4))]):
        spectra = jr.read(save(rows))
        assert_array_equal(spectra.axis, SHIFT)
        assert_array_equal(spectra.intensity, Y[:4])


PEAKS = [404, 450, 522, 572, 621, 650, 781, 808, 1003, 1031, 1250, 1450]


@pytest.mark.parametrize(
    "columns",
    [
        [("Wavenumber", PEAKS), ("Intensity", Y[0, :12])],
        [("Peak", range(1, 13)), ("Position", PEAKS), ("Intensity", Y[0, :12])],
        [("Centre (cm-1)", PEAKS[::-1][:4]), ("Amplitude", Y[0, :4]), ("Width", Y[1, :4])],
        [("cm-1", RNG.permutation(PEAKS)), ("Intensity", Y[0, :12]), ("Assignment", ["C-H"] * 12)],
        [("No.", range(1, 13)), ("cm-1", PEAKS), ("%T", Y[0, :12])],
    ],
)
def test_a_list_of_peaks_is_refused(save, columns):
    with pytest.raises(ReadError, match="list of peaks"):
        jr.read(save(lines(columns, "columns")))


def test_a_list_of_peaks_is_read_on_request(save):
    assert jr.read(save(zip(PEAKS, Y[0], strict=False)), layout="columns").shape == (1, 12)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "header",
    [
        [["press", "wood", *SHIFT], ["d", "oak elm", *"c" * 60], ["m", "c"]],
        [
            ["label", "wood", *SHIFT],
            ["string", "discrete", *["continuous"] * 60],
            ["meta", "class", *[""] * 60],
        ],
        [["mD#press", "cD#wood", *(f"C#{x}" for x in SHIFT)]],
    ],
)
def test_orange_says_which_column_is_the_class(save, monkeypatch, header, is_large):
    monkeypatch.setattr(large, "_LARGE_BYTES", 0 if is_large else 2**22)
    spectra = jr.read(save([*header, *(["ab"[i % 2], WOODS[i], *Y[i]] for i in range(4))], "a.tab", "\t"))
    assert_array_equal(spectra.intensity, Y[:4])
    assert list(spectra.labels) == WOODS


@pytest.mark.parametrize("side", [2.5 * np.arange(40), np.linspace(-10, 10, 40), 30 + 4.0 * np.arange(40)])
def test_a_series_has_its_times_or_depths_down_the_side(save, side):
    rows = [["", *SHIFT], *([at, *row] for at, row in zip(side, Y, strict=True))]
    spectra = jr.read(save(rows, "a.txt", "\t"))
    assert_array_equal(spectra.intensity, Y)
    assert_allclose(spectra.coordinates[:, 0], side)
    assert_array_equal(jr.read(save(zip(*rows, strict=True))).intensity, Y)


def test_truematch_has_a_table_for_each_particle(save):
    text = "[WITEC_TRUEMATCH_ASCII_HEADER]\n" + "".join(
        f"\n[SpectrumHeader]\nTitle = P{i}\nExcitationWavelength = 785\nSpectrumSize = 60\nXDataKind = nm\n\n"
        + "[SpectrumData]\n"
        + "".join(f"{x}\t{y}\n" for x, y in zip(NM, Y[i], strict=True))
        for i in range(2)
    )
    spectra = jr.read(save(text.replace("\n", "\r\n"), "a.txt"), raman_shift=True)
    assert_allclose(spectra.axis, SHIFT, atol=0.01)
    assert_array_equal(spectra.intensity, Y[:2])
    assert list(spectra.names) == ["P0", "P1"]
    with pytest.raises(ReadError, match="cut short"):
        jr.read(save(text[: text.rindex("\n", 0, -40)], "a.txt"))


@pytest.mark.parametrize(("heading", "axis"), [("Wavenumber", LIGHT), ("x", LIGHT), ("x", NM), ("x", SHIFT)])
def test_the_laser_makes_any_axis_raman_shift(save, heading, axis):
    spectra = jr.read(save(lines([(heading, axis), ("counts", Y[0])], "columns")), laser=785)
    assert_allclose(spectra.axis, SHIFT, atol=0.02)
    assert_array_equal(spectra.intensity, Y[:1])


def test_a_short_column_cuts_no_other(save):
    columns = [("shift", SHIFT), ("a", Y[0]), ("b", [*Y[1, :9], *[""] * 51]), ("c", Y[2])]
    spectra = jr.read(save(lines(columns, "columns")))
    assert_array_equal(spectra.intensity, Y[[0, 2]])
    assert list(spectra.names) == ["a", "c"]


def test_rows_of_amounts_above_columns_of_spectra(save):
    head = [["sample", *range(1, 41)], ["fat (%)", *(0.5 * np.arange(40))], ["water", *Y[:, 0]]]
    spectra = jr.read(save([*head, *zip(SHIFT, *Y, strict=True)]), targets=["fat", "water"])
    assert_array_equal(spectra.intensity, Y)
    assert_array_equal(spectra.targets, np.column_stack([0.5 * np.arange(40), Y[:, 0]]))


@pytest.mark.parametrize("way", ["rows", "columns"])
def test_merged_cells_and_a_merged_title(tmp_path, way):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active.append(["My study"])
    for row in lines([("Class", SHIFT), *zip(WOODS, Y, strict=False)], way):
        book.active.append(list(row))
    for cells in ("A1:E1", *(("A3:A4", "A5:A6") if way == "rows" else ("B2:C2", "D2:E2"))):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert list(jr.read(tmp_path / "a.xlsx").labels) == WOODS
    book.active["DA1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ReadError, match="stray cell"):
        jr.read(tmp_path / "a.xlsx")


def test_another_worksheet_may_describe_the_spectra(tmp_path):
    names, path = ["s1", "s2", "s3", "s4"], tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(Y[:4].T, pd.Index(SHIFT, name="cm-1"), names).to_excel(book, sheet_name="Spectra")
        key = pd.DataFrame({"Sample": names, "Class": WOODS, "fat": [1, 2, 3, 4]})
        key[::-1].to_excel(book, sheet_name="Key", index=False)
    for spectra in (jr.read(path, targets="fat"), jr.read(path, labels=path, targets="fat")):
        assert (list(spectra.labels), list(spectra.targets["fat"])) == (WOODS, [1, 2, 3, 4])


@pytest.mark.parametrize("index", [pd.RangeIndex(400, 520, 2), pd.RangeIndex(900, 840, -1, name="nm")])
@pytest.mark.parametrize("names", [list("abcd"), range(4)])
def test_parquet_keeps_an_even_axis_in_its_metadata(tmp_path, index, names):
    pd.DataFrame(Y[:4].T, index, names).to_parquet(tmp_path / "a.parquet")
    spectra = jr.read(tmp_path / "a.parquet")
    assert_array_equal(spectra.axis, sorted(index))
    assert_array_equal(spectra.intensity, Y[:4, :: np.sign(index.step)])


def test_parquet_with_numbered_columns(tmp_path):
    pd.DataFrame(Y[:4], pd.RangeIndex(10, 14)).assign(label=WOODS).rename(columns=str).to_parquet(
        tmp_path / "a.pq"
    )
    spectra = jr.read(tmp_path / "a.pq")
    assert_array_equal(spectra.intensity, Y[:4])
    assert (spectra.unit, list(spectra.labels), spectra.coordinates) == ("index", WOODS, None)
    pd.DataFrame(np.column_stack([SHIFT, Y[:4].T])).to_parquet(tmp_path / "a.pq")
    assert_array_equal(jr.read(tmp_path / "a.pq").axis, SHIFT)


@pytest.mark.parametrize("kind", ["small", "large", "workbook"])
def test_line_numbers_count_blank_lines(save, monkeypatch, tmp_path, kind):
    rows = [[], [], ["shift", "counts"], *([x, y] for x, y in zip(SHIFT, Y[0], strict=True))]
    rows[40:40] = [[], []]
    rows[49][0] = None
    rows = [row or [None, None] for row in rows] if kind == "workbook" else rows
    if kind == "workbook":
        pd.DataFrame(rows).to_excel(path := tmp_path / "a.xlsx", header=False, index=False)
    else:
        path = save([["" if cell is None else cell for cell in row] for row in rows])
    if kind == "large":
        for name, value in (("_LARGE_BYTES", 0), ("_OPENING_BYTES", 200)):
            monkeypatch.setattr(large, name, value)
        monkeypatch.setattr("jaxraman.io.formats.text.decoded", None)
    with pytest.raises(ReadError, match="line 50 has no axis value"):
        jr.read(path)


@pytest.mark.parametrize("delimiter", [",", " ", "   "])
def test_a_large_table_is_whole_across_its_chunks(save, monkeypatch, delimiter):
    for name in ("_LARGE_BYTES", "_CHUNK_BYTES_A_COLUMN"):
        monkeypatch.setattr(large, name, 0)
    for name in ("_OPENING_BYTES", "_LEAST_CHUNK_BYTES"):
        monkeypatch.setattr(large, name, 700)
    monkeypatch.setattr("jaxraman.io.formats.text.decoded", None)
    rows = [["label", *SHIFT], *([f"00{i % 2}", *Y[i]] for i in range(40))]
    spectra = jr.read(save([*rows[:20], [], [""] * 61, *rows[20:], []], delimiter=delimiter))
    assert_array_equal(spectra.intensity, Y)
    assert list(spectra.labels) == ["000", "001"] * 20


@pytest.mark.parametrize("head", [[], [["Position", "Intensity"]], [["No.", "Wellenzahl", "Höhe"]]])
@pytest.mark.parametrize("order", [range(6), [3, 0, 5, 1, 4, 2]])
def test_a_short_list_of_peaks_in_either_order(save, head, order):
    peaks = np.array([[404.3, 800], [621, 500], [650, 90], [1001.4, 990], [1450, 200], [1602, 700]])[
        list(order)
    ]
    rows = [[number, *peak][-len(head[0]) if head else 1 :] for number, peak in enumerate(peaks, 1)]
    with pytest.raises(ReadError, match="list of peaks"):
        jr.read(save(head + rows))


@pytest.mark.parametrize(
    ("heading", "axis"), [("Wavelength (µm)", NM / 1000), ("Energy (eV)", 1239.841984 / NM)]
)
def test_any_measure_of_the_light_becomes_raman_shift(save, heading, axis):
    spectra = jr.read(save(lines([(heading, axis), ("Counts", Y[0])], "columns")), laser=785)
    assert_allclose(spectra.axis, SHIFT, atol=0.01)
    assert_allclose(spectra.intensity[0], Y[0])


def test_parquet_with_a_list_of_intensities_in_each_row(tmp_path):
    frame = pd.DataFrame({"label": WOODS, "spectrum": list(Y[:4]), "wavenumber": [SHIFT] * 4})
    frame.to_parquet(tmp_path / "lists.parquet")
    spectra = jr.read(tmp_path / "lists.parquet")
    assert_array_equal(spectra.intensity, Y[:4])
    assert_array_equal(spectra.axis, SHIFT)
    assert list(spectra.labels) == WOODS


def test_an_array_called_x_is_not_preferred_to_its_equal(tmp_path):
    np.savez(tmp_path / "two.npz", shift=SHIFT, X=Y[:3], Xtest=Y[3:5])
    with pytest.raises(ReadError, match="X, Xtest"):
        jr.read(tmp_path / "two.npz")
    np.savez(tmp_path / "one.npz", shift=SHIFT, y=Y[0], err=Y[1])
    assert_array_equal(jr.read(tmp_path / "one.npz").intensity, Y[:1])


@pytest.mark.parametrize("form", ["({:.2f})", "{:.2f}-"])
def test_negative_shifts_as_a_spreadsheet_shows_them_are_no_footer(save, form):
    axis = (SHIFT[::-1] - 500).round(2)
    cells = [form.format(-value) if value < 0 else value for value in axis]
    assert_allclose(jr.read(save(zip(cells, Y[0], strict=True))).axis, axis[::-1])
