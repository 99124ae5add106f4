"""Spectra among arrays: NumPy, MATLAB and HDF5."""

import itertools

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import JaxramanWarning, ReadError

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
AXIS = np.linspace(400, 900, 50)
MANY = np.random.default_rng(0).random((80, 50))
Y = MANY[:9]
LABELS = ["é", "bb", "c"] * 3


@pytest.fixture
def read_matrix(tmp_path):
    def read(matrix, **options):
        np.save(tmp_path / "a.npy", matrix)
        return jr.read(tmp_path / "a.npy", **options)

    return read


def cells(*rows):
    array = np.empty((len(rows), len(rows[0])), object)
    for index in np.ndindex(array.shape):
        array[index] = rows[index[0]][index[1]]
    return array


def save_hdf5_matlab(path, variables):
    numbers = itertools.count()

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field in value.items():
                put(item, *field)
        elif not np.size(value) or (isinstance(value, str) and not value):
            item, kind = group.create_dataset(name, data=np.zeros(2, "u8")), "double"
            item.attrs["MATLAB_empty"] = 1
        elif (array := np.atleast_2d(value)).dtype == object:
            pool = group.file.require_group("#refs#")
            references = [put(pool, str(next(numbers)), cell).ref for cell in array.T.ravel()]
            data = np.array(references, h5py.ref_dtype).reshape(array.T.shape)
            item, kind = group.create_dataset(name, data=data), "cell"
        elif array.dtype.kind == "U":
            codes = [[ord(letter) for letter in text.ljust(array.itemsize // 4)] for text in array.ravel()]
            item, kind = group.create_dataset(name, data=np.array(codes, "u2").T), "char"
        else:
            item, kind = group.create_dataset(name, data=array.T), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for variable in variables.items():
            put(file, *variable)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[scipy.io.savemat, save_hdf5_matlab], ids=["v5", "v7.3"])
def read_matlab(request, tmp_path):
    def read(variables, **options):
        request.param(tmp_path / "a.mat", variables)
        return jr.read(tmp_path / "a.mat", **options)

    return read


@pytest.mark.parametrize("rows", [MANY[:1], Y, MANY], ids=len)
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_an_axis_in_the_matrix(read_matrix, rows, turn):
    wavelengths = 1e7 / (1e7 / 785 - AXIS)
    for above in ([AXIS], [np.arange(50), wavelengths, AXIS]):
        spectra = read_matrix(turn(np.vstack([*above, rows])[:, ::-1]))
        assert_array_equal(spectra.intensity, rows)
        assert_array_equal(spectra.axis, AXIS)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_times_beside_spectra_are_not_their_axis(read_matrix, turn):
    timed = np.column_stack([30 * np.arange(9), Y])
    for matrix, axis in ((timed, np.arange(50)), (np.vstack([np.r_[0, AXIS], timed]), AXIS)):
        spectra = read_matrix(turn(matrix))
        assert_array_equal(spectra.intensity, Y)
        assert_array_equal(spectra.axis, axis)
        assert_array_equal(spectra.coordinates, timed[:, :1])


@pytest.mark.parametrize("corner", [0, np.nan])
def test_classes_beside_spectra_under_an_axis(read_matrix, corner):
    spectra = read_matrix(np.vstack([np.r_[corner, AXIS], np.column_stack([np.arange(9) % 2, Y])]))
    assert_array_equal(spectra.intensity, Y)
    assert spectra.labels.tolist() == [0, 1] * 4 + [0]


def test_a_count_down_a_large_matrix_needs_the_layout(read_matrix):
    numbered = np.column_stack([np.arange(80), MANY])
    with pytest.raises(ReadError, match="--layout"):
        read_matrix(numbered)
    assert_array_equal(read_matrix(numbered, layout="rows").intensity, MANY)
    assert_array_equal(read_matrix(numbered, layout="columns").intensity, MANY.T)


def test_smooth_spectra_stay_spectra(read_matrix):
    x = np.linspace(0, 1, 100)
    rising = [2 + x + size * np.exp(-(((x - 0.4) / 0.1) ** 2)) for size in (0.03, 0.05, 0.02)]
    for matrix in (rising, np.outer(np.arange(1, 21), Y[0]), np.arange(200.0).reshape(10, 20)):
        assert_array_equal(read_matrix(matrix).intensity, matrix)


def test_matlab_versions_agree(read_matlab):
    assert_array_equal(read_matlab({"X": Y}).intensity, Y)
    assert_array_equal(read_matlab({"oils": np.vstack([AXIS, Y]).T}).intensity, Y)
    for labels in (cells(LABELS).T, np.array(LABELS)):
        spectra = read_matlab({"run": {"spectra": Y, "wavelength": AXIS, "labels": labels}, "none": []})
        assert_array_equal(spectra.intensity, Y)
        assert (list(spectra.labels), spectra.unit) == (LABELS, "nm")
    assert_array_equal(read_matlab({"spectra": cells(list(Y)), "wn": AXIS}).intensity, Y)


def test_spectra_named_by_letters(read_matlab):
    assert_array_equal(read_matlab({"shift": AXIS, "x": Y[0], "y": Y[1], "z": Y[2]}).intensity, Y[:3])
    assert_array_equal(read_matlab({"x": AXIS, "y": Y[1], "fit": Y[2]}).intensity, Y[1:2])
    with pytest.raises(ReadError, match=r"any of parallel, x.*--dataset"):
        read_matlab({"shift": AXIS, "parallel": Y[1], "x": Y[0]})


def test_data_set_objects(read_matlab):
    lookup = cells([cells([0, "Class 0"], [1, "oil"], [2, "fat"])], [[]])
    spectral = {
        "data": Y,
        "axisscale": cells([[], ""], [AXIS, "Wavelength"]),
        "class": cells([np.arange(9) % 3, ""], [[], ""]),
        "classlookup": lookup,
    }
    label = cells([[], ""], [np.array(["water", "fat"]), ""])
    properties = {"data": Y[:, :2], "axisscale": cells([[], ""], [[], ""]), "label": label}
    spectra = read_matlab({"props": properties, "nir": spectral})
    assert_array_equal(spectra.intensity, Y)
    assert (spectra.unit, list(spectra.labels[:3])) == ("nm", [None, "oil", "fat"])
    assert spectra.targets.to_dict("list") == {"water": list(Y[:, 0]), "fat": list(Y[:, 1])}
    both = {"m5": spectral, "mp6": spectral | {"data": 2 * Y}}
    with pytest.raises(ReadError, match=r"m5, mp6.*--dataset"):
        read_matlab(both)
    assert_array_equal(read_matlab(both, dataset="mp6").intensity, 2 * Y)


def test_a_data_set_saved_as_an_object(tmp_path):
    fields = np.empty((1, 1), [("data", object), ("axisscale", object)])
    fields[0, 0] = Y, np.stack([cells([[], ""], [AXIS, ""])] * 2, -1)
    scipy.io.savemat(tmp_path / "a.mat", {"nir": scipy.io.matlab.MatlabObject(fields, "dataset")})
    assert_array_equal(jr.read(tmp_path / "a.mat").axis, AXIS)


def test_objects_that_only_matlab_reads_are_named(tmp_path):
    save_hdf5_matlab(tmp_path / "a.mat", {"X": Y, "species": np.arange(6)})
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file["species"].attrs["MATLAB_object_decode"] = 3
    with pytest.warns(JaxramanWarning, match=r"\(species\).*cellstr"):
        assert jr.read(tmp_path / "a.mat").labels is None


def test_amounts_and_instruments(read_matlab, tmp_path):
    arrays = {"intensity": Y, "axis": AXIS, "unit": "nm", "instrument": np.array(LABELS)}
    for names in (["fat"], ["fat", "water"]):
        arrays |= {"target": Y[:, : len(names)], "target_names": np.array(names)}
        np.savez(tmp_path / "a.npz", **arrays)
        for spectra in (read_matlab(arrays), jr.read(tmp_path / "a.npz")):
            assert (list(spectra.targets), list(spectra.instruments), spectra.unit) == (names, LABELS, "nm")
            assert_array_equal(spectra.targets, arrays["target"])
            assert spectra.labels is None
    np.savez(tmp_path / "a.npz", data=Y, target=np.arange(9) % 2, target_names=["oil", "fat"])
    assert jr.read(tmp_path / "a.npz").targets is None
    assert_array_equal(read_matlab({"X": Y, "Y": Y[:, :3]}).targets, Y[:, :3])


def test_real_sets(shared):
    for path in (shared / "data/wide").glob("*.npz"):
        spectra, stored = jr.read(path), dict(np.load(path))
        assert_array_equal(spectra.intensity, stored["intensity"])
        assert_allclose(spectra.axis, stored["axis"])
        assert spectra.unit == stored["unit"]
        for field in ("label", "group", "target", "instrument"):
            assert_array_equal(
                getattr(spectra, field + "s"), stored.get(field), err_msg=f"{path.name} {field}"
            )
