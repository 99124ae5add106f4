import io
import json
import struct
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from witio import tag

import jaxraman as jr
from jaxraman.errors import MissingExtraError, ReadError

AXIS = np.linspace(400, 900, 10)
Y = np.random.default_rng(0).random((3, 10))
JCAMP = "##TITLE=t\n##JCAMP-DX=4.24\n##FIRSTX=2\n##LASTX=20\n##NPOINTS=10\n##XYDATA=(X++(Y..Y))\n{}\n##END=\n"


@pytest.mark.filterwarnings("ignore:The axis is in nm")
def test_real_files(shared):
    for name, expected in json.loads((shared / "files/expected.json").read_text()).items():
        if expected.get("refusal_ok"):
            with pytest.raises(ReadError, match="export"):
                jr.read(shared / "files" / name)
            continue
        spectra = jr.read(shared / "files" / name)
        assert spectra.shape == (expected["n_spectra"], expected["n_points"]), name
        assert expected["axis_unit"] in (spectra.unit, "unknown"), name
        found = (spectra.axis[0], spectra.intensity[0, 0], spectra.intensity.sum(dtype=float))
        wanted = [expected[key] for key in ("axis_min", "first_spectrum_at_axis_min", "all_spectra_sum")]
        assert_allclose(found, wanted, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("published", "name"),
    [
        ("FTIR_Spectra_instant_coffee", "coffee"),
        ("FTIR_Spectra_olive_oils", "olive_oil"),
        ("FreshMeatFTIR", "fresh_meat"),
    ],
)
def test_published_tables(shared, published, name):
    spectra, expected = (
        jr.read(shared / f"data/as_published/{published}.csv"),
        np.load(shared / f"data/{name}.npz"),
    )
    assert_allclose(spectra.intensity, expected["intensity"], rtol=1e-6)
    if name == "fresh_meat":
        assert spectra.labels is None
    else:
        assert list(spectra.labels) == list(expected["label"])


@pytest.mark.parametrize(
    "table",
    [
        "2 1 2 3 3 2 1 0 -1 -2 -3",
        "2 1.0E0 2 3 3 0.2E1\n12 1,0,-1,-2,-3 $$ a comment",
        "2+1+2+3+3+2+1+0-1-2-3",
        "2ABCCBA@abc",
        "2ABCTBA@abc",
        "2AJJ%jjjjjj\n20c",
        "2AJT%jT\n12AjV\n20c",
    ],
)
def test_jcamp_compressions_agree(save, table):
    assert jr.read(save(JCAMP.format(table), "a.jdx")).intensity.tolist() == [
        [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]
    ]


@pytest.mark.parametrize(
    ("table", "cause"), [("2AJT%jT\n12BjV", "check value"), ("2ABC", "NPOINTS"), ("2As99999999999", "limit")]
)
def test_damaged_jcamp(save, table, cause):
    with pytest.raises(ReadError, match=cause):
        jr.read(save(JCAMP.format(table), "a.jdx"))


def test_spc_layouts(save, binary):
    def read(data):
        return jr.read(save(data, "a.spc"))

    for order in "<>":
        series = read(binary.spc([[1, 2, 3], [4, 5, 6]], order=order))
        assert series.intensity.tolist() == [[3, 2, 1], [6, 5, 4]]
        assert series.coordinates.tolist() == [[0], [5]]
    assert read(binary.spc([[2**30, -(2**29)]], exponent=2)).intensity.tolist() == [[-0.5, 1]]
    scaled = binary.spc([[8, 8], [8, 8]], flags=1, exponent=1, own_exponents=[16, 17])
    assert read(scaled).intensity.tolist() == [[8, 8], [16, 16]]
    assert read(binary.spc([[1, 2, 3]], flags=0x80, axes=[5, 6, 9])).axis.tolist() == [5, 6, 9]
    assert read(binary.spc([[1, 2], [3, 4]], flags=0xC0, axes=[[5, 7]] * 2)).intensity[1].tolist() == [3, 4]
    assert read(binary.old_spc([70001, -3], exponent=32)).intensity.tolist() == [[70001, -3]]


def test_spa(save, binary):
    spectra = jr.read(save(binary.spa([1, 2, 3]), "a.SPA"))
    assert (spectra.axis.tolist(), spectra.intensity.tolist()) == ([400, 650, 900], [[3, 2, 1]])


def test_interrupted_wdf_and_one_whose_blocks_loop(save, binary):
    data = binary.wdf(Y, AXIS, collected=2)
    spectra = jr.read(save(data, "a.wdf"))
    assert_allclose(spectra.intensity, Y[:2], rtol=1e-6)
    assert spectra.coordinates.tolist() == [[0], [1]]
    with pytest.raises(ReadError, match="damaged"):
        jr.read(save(data[:8] + struct.pack("<Q", 0) + data[16:], "a.wdf"))


@pytest.mark.parametrize("is_depth_scan", [False, True])
def test_wip(save, is_depth_scan):
    def tree(name, content):
        if isinstance(content, dict):
            return tag.WitTag(name, tag.TYPE_TREE, children=[tree(*item) for item in content.items()])
        if isinstance(content, str):
            return tag.WitTag(name, tag.TYPE_STRING, content)
        kind = {"i": tag.TYPE_INT32, "f": tag.TYPE_DOUBLE, "u": tag.TYPE_UINT8}[
            np.asarray(content).dtype.kind
        ]
        return tag.WitTag(name, kind, np.atleast_1d(content))

    graph = {"SizeX": 3, "SizeY": 1, "SizeGraph": 10, "XTransformationID": 1, "XInterpretationID": 2}
    entries = {
        "TDGraph": {**graph, "GraphData": {"DataType": 10, "Data": Y.ravel().view("u1")}},
        "TDSpectralTransformation": {"SpectralTransformationType": 0, "Polynom": [800.0, 1, 0]},
        "TDSpectralInterpretation": {"ExcitationWaveLength": 785.0},
    }
    if is_depth_scan:  # The rotation, stored by columns, turns the scan's first direction into Z.
        port = {"ModelOrigin": np.zeros(3), "WorldOrigin": [1.0, 2, 3], "Scale": 2 * np.eye(3).ravel()}
        entries["TDSpaceTransformation"] = {"ViewPort3D": port | {"Rotation": np.eye(3)[[2, 0, 1]].ravel()}}
        entries["TDGraph"]["SpaceTransformationID"] = 3
    data = {}
    for index, (kind, payload) in enumerate(entries.items()):
        data[f"DataClassName {index}"] = kind
        data[f"Data {index}"] = {"TData": {"ID": index}, kind: payload, "TDInterpretation": {"UnitIndex": 3}}
    spectra = jr.read(save(tag.write_bytes(b"WIT_PRCT", tree("WITec Project", {"Data": data})), "a.wip"))
    assert_array_equal(spectra.intensity, Y)
    assert_allclose(spectra.axis, 1e7 / 785 - 1e7 / np.arange(800, 810))
    place = [[1, 2, 3], [1, 2, 5], [1, 2, 7]] if is_depth_scan else [[0, 0], [1, 0], [2, 0]]
    assert spectra.coordinates.tolist() == place


def test_named_arrays_either_way_round(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"run": {"spec": Y.T, "wn": AXIS, "labels": ["a", "bb", "a"]}})
    np.savez(tmp_path / "a.npz", X=Y, grid=AXIS, y=np.array(["a", "bb", "a"]))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"raman_shift": AXIS, "run/intensity": Y, "run/label": ["a", "bb", "a"]})
    for path in tmp_path.iterdir():
        spectra = jr.read(path)
        assert_array_equal(spectra.intensity, Y)
        assert_array_equal(spectra.axis, AXIS)
        assert list(spectra.labels) == ["a", "bb", "a"]


def test_rival_arrays_need_the_option(tmp_path):
    np.savez(tmp_path / "a.npz", raw=Y, smooth=2 * Y, axis=AXIS, label=[0, -1, 1])
    with pytest.raises(ReadError, match="--dataset"):
        jr.read(tmp_path / "a.npz")
    spectra = jr.read(tmp_path / "a.npz", dataset="smooth")
    assert_array_equal(spectra.intensity, 2 * Y)
    assert spectra.labels.tolist() == [0, -1, 1]


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_a_large_npy_stays_on_disk(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr("jaxraman._runtime.mapped._LARGE_BYTES", 0)
    counts = np.random.default_rng(0).integers(0, 60000, (2200, 1000)).astype(dtype)
    np.save(tmp_path / "X.npy", counts)
    np.save(tmp_path / "y.npy", np.arange(2200.0) % 3)
    spectra = jr.read(tmp_path / "X.npy", axis="1800:400", labels=tmp_path / "y.npy")
    owner = spectra.intensity
    while not isinstance(owner, np.memmap | None):
        owner = owner.base
    assert owner is not None
    assert_array_equal(spectra.intensity, counts[:, ::-1])
    assert spectra.labels[:4].tolist() == [0, 1, 2, 0]


def test_pickles_and_false_sizes_are_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", X=Y, y=np.array([None] * 3))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "false.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with h5py.File(tmp_path / "false.h5", "w") as file:
        file.create_dataset("spectra", (10**8, 1000), "f4", chunks=(1, 1000))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "sparse.xlsx")
    for path in tmp_path.iterdir():
        with pytest.raises(ReadError, match=r"is pickled|the limit is"):
            jr.read(path)


def test_a_missing_extra_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(MissingExtraError, match="formats"):
        jr.read(save("x", "a.h5"))


def test_reading_text_imports_nothing_heavy(save):
    code = "import sys, jaxraman; jaxraman.read(sys.argv[1]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, save("400,1\n401,2\n")], text=True)
    assert not {"jax", "sklearn", "pandas", "scipy"} & set(output.split())
