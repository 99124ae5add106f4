"""Each instrument's format in its ordinary variants."""

import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import JaxramanWarning, ReadError
from jaxraman.io.formats import read_blocks, reader_for
from jaxraman.io.options import Options
from tests.io import builders
from tests.io.builders import Y

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
AXIS = np.linspace(400, 900, 6)
GRID = [[0, 0], [1, 0], [0, 1], [1, 1]]
ABSORBANCE, SAMPLE, SECOND_DERIVATIVE = 4 << 10 | 15, 1 << 10 | 7, 2 << 17


def check(spectra, intensity, unit, axis=AXIS):
    assert_allclose(spectra.intensity, np.atleast_2d(intensity))
    assert_allclose(spectra.axis, axis)
    assert spectra.unit == unit
    assert spectra.intensity.dtype.isnative


def test_real_files_of_harder_kinds(shared):
    folder = shared / "files/harder"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        is_table = reader_for(folder / name) in ("text", "excel", "parquet")
        if "n_spectra" in expected and not is_table:
            spectra = jr.read(folder / name)
            assert (*spectra.shape, spectra.unit) == tuple(
                expected[k] for k in ("n_spectra", "n_points", "axis_unit")
            )
            found = (spectra.axis[0], spectra.intensity[0, 0], spectra.intensity.sum(dtype=float))
            wanted = [expected[key] for key in ("axis_min", "first_spectrum_at_axis_min", "all_spectra_sum")]
            assert_allclose(found, wanted, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("extended", [False, True])
def test_omnic(save, extended):
    check(jr.read(save(builders.omnic(Y[:1], extended=extended), "a.spa")), Y[0, ::-1], "cm-1")
    group = save(builders.omnic(kinds=(17, 15, 17, 17), extended=extended), "a.spg")
    check(jr.read(group), Y[[0, 2, 3], ::-1], "cm-1")
    assert list(jr.read(group).names) == ["s0", "s2", "s3"]
    check(jr.read(group, dataset="s1"), Y[1, ::-1], "cm-1")
    with pytest.raises(ReadError, match="different kinds"):
        jr.read(save(builders.omnic(kinds=(17, 16, 17, 17)), "a.spg"))


def test_spc_exponents_of_subfiles_outrank_the_header(save):
    fixed = [(5, 0, 0, (row * 2**27).astype("<i4").tobytes()) for row in Y[:2] / 2]
    floats = [(own, 0, 0, row.astype("<f4").tobytes()) for own, row in zip((-128, 0), Y[2:], strict=True)]
    check(jr.read(save(builders.spc(fixed + floats), "a.spc")), [*Y[:2] / 2, *Y[2:]], "cm-1")


@pytest.mark.parametrize(("code", "label", "unit"), [(10, b"", "ppm"), (22, b"", "index"), (0, b"nm", "nm")])
def test_spc_units(save, code, label, unit):
    data = builders.spc(
        [(0, 0, 0, Y[0].astype("<f4").tobytes())], 0x20, unit=code, extra=[(218, "9s", label)]
    )
    check(jr.read(save(data, "a.spc")), Y[0], unit)


def test_spc_planes_and_directory(save):
    rows = [(-128, 0, w, row.astype("<f4").tobytes()) for w, row in zip((1, 1, 8, 8), Y, strict=True)]
    for w_step, second in ((0, 8), (3, 4)):
        planes = jr.read(save(builders.spc(rows, extra=[(312, "fIf", 5, 2, w_step)]), "a.spc"))
        assert planes.coordinates.tolist() == [[0, 1], [5, 1], [0, second], [5, second]]
    own = [
        (-128, z, 0, np.r_[AXIS + z, row].astype("<f4").tobytes()) for z, row in zip((7, 0), Y, strict=False)
    ]
    directory = struct.pack("<IIfIIf", 592, 80, 0, 512, 80, 7)
    blocks = read_blocks(save(builders.spc(own, 0xD4, points=672) + directory, "a.spc"), Options())
    assert [(b.axis[0], b.intensity[0, 0], b.coordinates.item()) for b in blocks] == [
        (400, Y[1, 0], 0),
        (407, Y[0, 0], 7),
    ]


def test_opus_derivatives_and_series(save):
    plain, derived = (ABSORBANCE, Y[0], None), (ABSORBANCE | SECOND_DERIVATIVE, Y[1], None)
    for blocks in ([plain, derived], [derived, plain]):
        check(jr.read(save(builders.opus(*blocks), "a.0")), Y[0], "cm-1")
        check(jr.read(save(builders.opus(*blocks), "a.0"), dataset="a_d2"), Y[1], "cm-1")
    with pytest.raises(ReadError, match=r"a_d2.*derivative.*--dataset"):
        jr.read(save(builders.opus((SAMPLE, Y[2], None), derived), "a.0"))
    series = jr.read(save(builders.opus((ABSORBANCE, Y, [0, 2, 5, 9]), plain), "a.0"))
    check(series, Y, "cm-1")
    assert series.coordinates.ravel().tolist() == [0, 2, 5, 9]


def test_wdf_needs_only_the_blocks_that_are_read(save, binary):
    data = binary.wdf(Y, AXIS, 4)
    check(jr.read(save(data + struct.pack("<4sIQ", b"WXDA", 0, 99), "a.wdf")), Y, "cm-1")
    with pytest.raises(ReadError, match="cut short"):
        jr.read(save(data[:-4], "a.wdf"))


def test_perkinelmer(save):
    check(jr.read(save(builders.perkinelmer_sp(), "a.sp")), Y[0], "nm")
    image = jr.read(save(builders.perkinelmer_fsm(), "a.fsm"))
    check(image, Y, "cm-1")
    assert_array_equal(image.coordinates, np.multiply(GRID, [5, 7]) + np.array([10, 20]))
    pairs = "".join(f"{x}\t{y}\n" for x, y in zip(AXIS, Y[0], strict=True))
    old = f"PE FL SPECTRUM ASCII PEDS 1.60\n-1\nA.SP\n#HDR\n-1\n-1\n#GR\nNM\nINT\n1.0\n0.0\n#DATA\n{pairs}"
    check(jr.read(save(old, "a.sp")), Y[0], "nm")


def test_jasco(save):
    check(jr.read(save(builders.jasco(), "a.jws")), Y[0], "cm-1")
    check(jr.read(save(builders.flat_jasco(), "a.jws")), Y[0], "nm")
    check(jr.read(save(builders.jasco(code=0x10000101, axis=AXIS**1.1), "a.jws")), Y[0], "cm-1", AXIS**1.1)
    channels = save(builders.jasco(2, 0x10000103), "a.jws")
    with pytest.warns(JaxramanWarning, match="2 channels"):
        check(jr.read(channels), Y[0], "nm")
    check(jr.read(channels, dataset="2"), Y[1], "nm")
    with pytest.raises(ReadError, match="export"):
        jr.read(save(builders.jasco(code=0x20000204), "a.jws"))


@pytest.mark.parametrize(("code", "dtype"), [(0, "<f4"), (1, "<i4"), (2, "<i2"), (3, "<u2"), (8, "<u4")])
def test_winspec_types(save, code, dtype):
    spectra = jr.read(save(builders.winspec(code, dtype), "a.spe"))
    check(spectra, Y, "nm")
    assert spectra.coordinates[:, ::-1].tolist() == GRID


def test_princeton_regions(save):
    check(jr.read(save(builders.winspec(region=(3, 14, 2)), "a.spe")), Y, "nm", 650 + 200 * np.arange(6))
    check(jr.read(save(builders.winspec(calibrated=0), "a.spe")), Y, "index", np.arange(6))
    shifted = jr.read(save(builders.winspec(), "a.spe"), raman_shift=True)
    assert_allclose(shifted.axis, 1e7 / 785 - 1e7 / AXIS)
    path = save(builders.lightfield(), "a.spe")
    check(jr.read(path, dataset="1"), Y[::2], "nm")
    check(jr.read(path, dataset="region 2"), Y[1::2], "nm", 650 + 200 * np.arange(6))


def test_a_text_export_stands_in_for_its_instrument_file(save, tmp_path):
    save(builders.andor(), "a.sif")
    save([(400 + point, point % 7) for point in range(400)], "a.asc")
    assert jr.read(tmp_path).shape == (1, 400)


def test_andor(save):
    check(jr.read(save(builders.andor(), "a.sif")), Y, "nm")
    check(jr.read(save(builders.andor(b"3 2 14 1 1 2"), "a.sif")), Y, "nm", 650 + 200 * np.arange(6))
    assert read_blocks(save(builders.andor(), "a.sif"), Options())[0].laser is None
    assert read_blocks(save(builders.andor(shown=b"Raman shift"), "a.sif"), Options())[0].laser == 785


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n\r\n", '"{}";\n'])
@pytest.mark.parametrize("decimal", ".,")
def test_agilent(save, form, decimal):
    lines = [form.format(str(value).replace(".", decimal)) for value in (6, 900.0, 400.0, 1, 2, 4, *Y[0] / 8)]
    check(jr.read(save("".join(lines), "a.asp")), Y[0, ::-1] / 8, "cm-1")
    with pytest.raises(ReadError, match="5 points"):
        jr.read(save("".join(lines[:-1]), "a.asp"))


@pytest.mark.parametrize("interleave", ["bsq", "BIL", "bip"])
@pytest.mark.parametrize(("code", "dtype"), [(1, "u1"), (2, ">i2"), (5, ">f8"), (12, "<u2")])
def test_envi_layouts(save, interleave, code, dtype):
    header, values = builders.envi(interleave, code, dtype)
    save(values, "a.raw")
    spectra = jr.read(save(header, "a.hdr"))
    check(spectra, Y, "nm")
    assert spectra.coordinates.tolist() == GRID


@pytest.mark.parametrize(("header", "values"), [("a.hdr", "a.dat"), ("a.img.hdr", "a.img"), ("a.HDR", "a")])
def test_envi_is_read_once_by_either_file(save, tmp_path, header, values):
    files = [save(*each) for each in zip(builders.envi(), (header, values), strict=True)]
    for source in (*files, files, tmp_path, tmp_path / "*"):
        check(jr.read(source), Y, "nm")
    assert set(jr.io.source_files(tmp_path)) == set(files)
    files[1].unlink()
    with pytest.raises(ReadError, match="not beside it"):
        jr.read(files[0])


def test_envi_settings(save):
    header, values = builders.envi(extra="reflectance scale factor = 1e2\ndata ignore value = -9")
    save(values[:-24] + np.full(6, -9, "<f4").tobytes(), "a.img")
    check(jr.read(save(header, "a.hdr")), (Y[:3] / 100).astype("f4"), "nm")
    header, values = builders.envi(extra="file type = ENVI Spectral Library\nspectra names = {a, b, c, d}")
    save(values, "b.sli")
    library = jr.read(save(header.replace("2\nlines = 2\nbands = 6", "6\nlines = 4\nbands = 1"), "b.hdr"))
    check(library, Y, "nm")
    assert list(library.names) == list("abcd")


def block(title, table, settings="", form="XYPOINTS=(XY..XY)"):
    return f"##TITLE={title}\n##JCAMP-DX=5\n{settings}\n##{form}\n{table}\n##END=\n"


def test_jcamp_pages(save):
    series = jr.read(save(builders.ntuples(), "a.jdx"))
    check(series, Y, "nm")
    assert series.coordinates.ravel().tolist() == [0, 3, 6, 9]
    pages = "".join(f"##PAGE=N={n}\n##DATA TABLE=(XY{n}..XY{n}), XYPOINTS\n4,{n} 5,7\n" for n in (1, 2))
    head = "##TITLE=t\n##NTUPLES=IR\n##SYMBOL=X,Y1,Y2,N\n##FACTOR=100,1,10,1\n"
    pairs = jr.read(save(f"{head}{pages}##END NTUPLES=IR\n##END=", "a.jdx"))
    check(pairs, [[1, 7], [20, 70]], "cm-1", [400, 500])
    assert pairs.coordinates is None


@pytest.mark.parametrize("count", ["##NPOINTS=3", ""])
@pytest.mark.parametrize("between", [", ", " ", ";", "\t"])
def test_jcamp_decimal_commas(save, count, between):
    table = "400,5|0,25\n401|1,5\n402,5|-2,0".replace("|", between)
    check(jr.read(save(block("t", table, count), "a.jdx")), [0.25, 1.5, -2], "cm-1", [400.5, 401, 402.5])
    whole = block("t", "400,5 401,7\n402,1 403,2", count.replace("3", "4"))
    check(jr.read(save(whole, "a.jdx")), [5, 7, 1, 2], "cm-1", [400, 401, 402, 403])


def test_jcamp_gaps_and_repeats(save):
    settings = "##FIRSTX=400\n##LASTX=900\n##NPOINTS=6"
    for table in ("400 ? 1,5 ? 2,5\n800 3 ?", "400?A.5?B.5\n800C?"):
        spectra = jr.read(save(block("t", table, settings, "XYDATA=(X++(Y..Y))"), "a.jdx"))
        check(spectra, [1.5, np.nan, 2.5, 3], "cm-1", AXIS[1:-1])
    check(jr.read(save(block("t", "9,1 9,3 8,5 7,2 7,6 6,?"), "a.jdx")), [4, 5, 2], "cm-1", [7, 8, 9])
    with pytest.raises(ReadError, match="list of peaks"):
        jr.read(save(block("t", "9,1 8,5", form="PEAK TABLE=(XY..XY)"), "a.jdx"))


@pytest.mark.parametrize(
    ("titles", "kept"),
    [
        (["Dark spectrum", "Reference spectrum", "Processed spectrum"], [2]),
        (["oil 7 raw", "oil 7 dark-subtracted", "oil 7 background"], [1]),
        (["Dark reference", "White reference", "Sample", "Sample reflectance"], [3]),
        (["Dark", "olive oil", "Reference"], [1]),
        (["dark chocolate", "white chocolate", "milk chocolate"], [0, 1, 2]),
        (["Reference oil", "olive oil", "Sample 2"], [0, 1, 2]),
        (["Sample 1", "Sample 2", "Sample 3"], [0, 1, 2]),
    ],
)
def test_jcamp_stages(save, titles, kept):
    text = "".join(block(title, f"4,{index} 5,9") for index, title in enumerate(titles))
    assert jr.read(save(text, "a.jdx")).intensity[:, 0].tolist() == kept
    assert jr.read(save(text, "a.jdx"), dataset=titles[0]).intensity.tolist() == [[0, 9]]
