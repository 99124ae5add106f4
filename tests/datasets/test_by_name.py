import io
import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxraman import datasets
from jaxraman.datasets import builder, layouts
from jaxraman.datasets.catalogue import CATALOGUE
from jaxraman.errors import InputError, MissingExtraError, ReadError

pytestmark = pytest.mark.usefixtures("host")  # so that no test can reach a real address

ROWS = np.random.default_rng(0).normal(size=(60, 7)).astype(np.float32)
AXIS = np.linspace(600, 1800, 7)


def text(table, delimiter=",", header=()):
    lines = [*header, *np.atleast_2d(table).tolist()]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines).encode()


def columns(*header):
    return text(np.column_stack([AXIS, ROWS[: len(header[0]) - 1].T]), header=header)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, np.asarray(array, float))
    return stream.getvalue()


NUMBERED = columns(["Sample Number:", 1, 1, 2], ["Group Code:", 1, 1, 2], ["Wavenumbers", "a", "a", "b c"])
MEATS = ["FreshPork_SupplierA_Sample1", "FreshTurkey_SupplierE_Sample10"]
SUSPECTED = [n for n in range(1, 19) for _ in range(3 if n < 16 else 2)]
FILES = {
    "bacteria_id": {
        "wavenumbers.npy": npy(AXIS[::-1]),
        **{
            f"X_{split}.npy": npy(ROWS[:n, ::-1])
            for split, n in [("reference", 60), ("finetune", 2), ("test", 3)]
        },
        "y_reference.npy": npy(np.arange(60) // 2),
        "y_finetune.npy": npy([1, 0]),
        "y_test.npy": npy([29, 0, 3]),
    },
    "marine_pathogens": {"multi.csv": text(np.column_stack([ROWS[:3], [7, 0, 0]]))},
    "coffee": {"FTIR_Spectra_instant_coffee.csv": NUMBERED},
    "olive_oil": {"FTIR_Spectra_olive_oils.csv": NUMBERED},
    "fresh_meat": {"FreshMeatFTIR.csv": columns(["Wavenumbers", *(f"{meat}_RunA  " for meat in MEATS)])},
    "fruit_purees": {"MIR_Fruit_purees.csv": columns(["Wavenumbers", "Strawberry", "NON", "Strawberry"])},
    "covid_serum": {
        "raw_COVID.txt": text(ROWS[:6].T, "\t"),
        "raw_Suspected.txt": text(ROWS[6:57].T, "\t"),
        "raw_Helthy.txt": text(ROWS[57:].T, "\t"),
        "wave_number.txt": text(AXIS, "\t"),
    },
}
SUBJECTS = [("COVID-19", n) for n in (1, 1, 1, 2, 2, 2)] + [("Suspected", n) for n in SUSPECTED]
SUBJECTS += [("Healthy", 1)] * 3
EXPECTED = {
    "bacteria_id": (["Group G Strep.", "C. albicans", "E. coli 1"], None),
    "marine_pathogens": (["SX-8", "SX-1", "SX-1"], None),
    "coffee": (["a", "a", "b c"], ["1", "1", "2"]),
    "olive_oil": (["a", "a", "b c"], ["1", "1", "2"]),
    "fresh_meat": (["Pork", "Turkey"], MEATS),
    "fruit_purees": (["Strawberry", "NON", "Strawberry"], None),
    "covid_serum": ([label for label, _ in SUBJECTS], [f"{label}_{n:02}" for label, n in SUBJECTS]),
}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def load(host, store):
    for name, files in FILES.items():
        host.publish(name, files)
    return lambda name, **options: datasets.load(
        name, **{"split": "test" if name == "bacteria_id" else None, "data_dir": store, **options}
    )


def check(spectra, name):
    labels, groups = EXPECTED[name]
    assert_array_equal(spectra.intensity, ROWS[: len(labels)], strict=True)
    assert_array_equal(spectra.axis, AXIS)
    assert spectra.labels.tolist() == labels
    assert (spectra.groups if spectra.groups is None else spectra.groups.tolist()) == groups


def folder_of(files, folder):
    for name, body in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)
    return folder


@pytest.mark.parametrize("name", datasets.NAMES)
def test_a_set_is_downloaded_once_and_silently(name, load, host, capfd):
    check(load(name), name)
    host.content.clear()
    check(load(name), name)
    assert capfd.readouterr() == ("", "")


def test_one_archive_serves_every_split(load, host):
    assert [len(load("bacteria_id", split=split)) for split in ("test", "finetune", "reference")] == [
        3,
        2,
        60,
    ]
    assert host.requests == ["/bacteria_id"]


@pytest.mark.parametrize(
    ("name", "sends_length", "message"),
    [
        ("coffee", True, "cut off after"),
        ("coffee", False, "published checksum"),
        ("bacteria_id", True, "cut off after"),
        ("bacteria_id", False, "not a whole zip archive"),
    ],
)
def test_a_cut_off_download_leaves_nothing_and_can_be_retried(name, sends_length, message, load, host, store):
    host.cuts_off, host.sends_length = True, sends_length
    with pytest.raises(ReadError, match=message):
        load(name)
    assert [path.name for path in store.rglob("*") if path.is_file()] == ["metadata.json"]  # TFDS's own index
    host.cuts_off = False
    check(load(name), name)


@pytest.mark.parametrize(
    ("name", "file"),
    [("covid_serum", "raw_Helthy.txt"), ("marine_pathogens", "multi.csv"), ("bacteria_id", "X_test.npy")],
)
def test_a_changed_file_is_refused_and_can_be_retried(name, file, load, host, store):
    good = dict(host.content)
    changed = FILES[name][file][:-2] + b"7\n"
    host.content[f"/{name}/{file}"] = changed
    host.content[f"/{name}"] = host.zipped({**FILES[name], file: changed})
    with pytest.raises(ReadError, match=f"{file} from http.* does not have the published checksum"):
        load(name)
    assert not [*store.rglob(f"*{file}*"), *store.rglob("*1.0.0")]
    host.content = good
    check(load(name), name)
    assert host.requests.count("/covid_serum/raw_COVID.txt") <= 1


def test_a_missing_download_is_named(load, host):
    host.content = {"/bacteria_id": host.zipped({"wavenumbers.npy": FILES["bacteria_id"]["wavenumbers.npy"]})}
    with pytest.raises(ReadError, match=r"instant_coffee\.csv \(HTTP Error 404"):
        load("coffee")
    with pytest.raises(ReadError, match=r"does not hold X_test\.npy, y_test\.npy"):
        load("bacteria_id")


@pytest.mark.parametrize("name", ["covid_serum", "marine_pathogens"])
def test_the_users_files_may_lie_deeper_and_have_windows_line_endings(name, load, host, tmp_path):
    files = {f"a/b/{file}": body.replace(b"\n", b"\r\n") for file, body in FILES[name].items()}
    check(load(name, files=folder_of(files, tmp_path / "mine")), name)
    assert not host.requests


def test_the_users_files_may_be_in_nested_archives_and_cover_one_split(load, host, tmp_path):
    files = {file: body for file, body in FILES["bacteria_id"].items() if "test" in file}
    outer = host.zipped({"x/data.zip": host.zipped(files), "__MACOSX/x/._data.zip": b"metadata"})
    mine = {"all.zip": outer, "wavenumbers.npy": FILES["bacteria_id"]["wavenumbers.npy"]}
    check(load("bacteria_id", files=folder_of(mine, tmp_path / "mine")), "bacteria_id")
    assert not host.requests


def test_the_users_missing_or_changed_files_are_named_and_left_alone(load, host, tmp_path):
    folder = tmp_path / "mine"
    with pytest.raises(ReadError, match="mine is not a folder"):
        load("marine_pathogens", files=folder)
    folder_of({"multi.csv": b"1,2,0\n"}, folder)
    with pytest.raises(ReadError, match=r"does not hold FreshMeatFTIR\.csv"):
        load("fresh_meat", files=folder)
    with pytest.raises(ReadError, match=r"multi\.csv from .*mine does not have the published checksum"):
        load("marine_pathogens", files=folder)
    assert (folder / "multi.csv").read_bytes() == b"1,2,0\n" and not host.requests


@pytest.mark.parametrize("file_format", ["array_record", "parquet"])
def test_a_source_indexes_like_an_array(file_format, host, store, monkeypatch):
    monkeypatch.setattr(builder, "_FILE_FORMAT", file_format)
    monkeypatch.setattr("jaxraman.datasets.by_name._RECORDS_AT_ONCE", 16)
    host.publish("bacteria_id", FILES["bacteria_id"])
    source = datasets.source("bacteria_id", "reference", data_dir=store)
    assert (source.shape, source.dtype, len(source)) == (ROWS.shape, ROWS.dtype, len(ROWS))
    choices = [
        slice(None),
        slice(50, 3, -7),
        slice(0),
        [5, -1, 5, 0],
        ROWS[:, 0] > 0,
        4,
        np.eye(2, dtype=int),
    ]
    for rows in choices:
        assert_array_equal(source[rows], ROWS[rows], strict=True)
    with pytest.raises(IndexError):
        source[[60]]
    with pytest.raises(InputError, match="by row only"):
        source[:, 0]


@pytest.mark.parametrize("file", ["*array_record*", "metadata.json", "dataset_info.json"])
def test_a_damaged_store_says_what_to_delete(file, load, host, store):
    load("coffee")
    folder = store / "jaxraman/coffee/1.0.0"
    path = next(folder.glob(file))
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ReadError, match=r"cannot be read .* delete .*1\.0\.0 to have it built again"):
        load("coffee")
    shutil.rmtree(folder)
    check(load("coffee"), "coffee")
    assert len(host.requests) == 1


def test_the_default_store_is_that_of_tfds(load, tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    load("coffee", data_dir=None)
    records = builder.Jaxraman(config="coffee", data_dir=tmp_path).as_data_source("train")
    assert_array_equal(records[2]["intensity"], ROWS[2])


def test_a_process_that_loses_the_race_to_build_uses_the_winners_records(load, store, tmp_path, monkeypatch):
    load("coffee", data_dir=tmp_path / "winner")
    records = "jaxraman/coffee/1.0.0"
    finish_first = partial(shutil.copytree, tmp_path / "winner" / records, store / records)
    download = builder.published_files.download
    monkeypatch.setattr(builder.published_files, "download", lambda *args: finish_first() and download(*args))
    check(load("coffee"), "coffee")


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("tea", None, "no data set 'tea'; choose from bacteria_id, "),
        ("bacteria_id", None, "one of reference, finetune, test"),
        ("coffee", "test", "without splits"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(name, split, message):
    with pytest.raises(InputError, match=message):
        datasets.load(name, split)


def test_a_missing_extra_is_named(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    monkeypatch.delitem(sys.modules, "jaxraman.datasets.builder")
    with pytest.raises(MissingExtraError, match="'datasets' extra"):
        load("coffee")


def test_building_from_files_needs_no_network_and_no_tensorflow(host, store, tmp_path):
    host.publish("coffee", FILES["coffee"])
    code = f"""
import sys
attempts = []
def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(event)
        raise OSError(event)
sys.addaudithook(refuse_the_network)
from jaxraman.datasets import catalogue, load
catalogue.CATALOGUE["coffee"].checksums.update({CATALOGUE["coffee"].checksums})
spectra = load("coffee", files=sys.argv[1], data_dir=sys.argv[2])
print(len(spectra), *attempts, *{{"tensorflow", "gcsfs", "google.auth"}} & set(sys.modules))
"""
    command = [sys.executable, "-c", code, folder_of(FILES["coffee"], tmp_path / "mine"), store]
    assert subprocess.check_output(command, text=True).split() == ["3"]


@pytest.mark.parametrize("name", ["coffee", "fresh_meat", "olive_oil"])
def test_the_real_files_pass_their_checksums_and_give_the_known_spectra(name, shared, store):
    spectra = datasets.load(name, files=shared / "data/as_published", data_dir=store)
    known = np.load(shared / f"data/{name}.npz")
    for field, key in {
        "intensity": "intensity",
        "axis": "axis",
        "labels": "label",
        "groups": "group",
    }.items():
        assert_array_equal(getattr(spectra, field), known[key])


def test_the_real_serum_subjects_are_recovered(shared, tmp_path):
    known = np.load(shared / "data/covid_serum.npz")
    tables = [
        known["intensity"][known["label"] == label, :2].T for label in ("COVID-19", "Suspected", "Healthy")
    ]
    files = dict(
        zip(
            CATALOGUE["covid_serum"].checksums,
            map(partial(text, delimiter="\t"), [*tables, [1, 2]]),
            strict=True,
        )
    )
    spectra = layouts.covid_serum(*(folder_of(files, tmp_path) / file for file in files))
    assert_array_equal(spectra.intensity, known["intensity"][:, :2])
    assert_array_equal(spectra.groups, known["group"])


def test_the_real_bacteria_id_axis_and_labels_are_accepted(shared, host, store, tmp_path):
    real = shared / "data/bacteria_id"
    intensity = npy(np.zeros((3000, 1000)))
    checksums = CATALOGUE["bacteria_id"].checksums
    host.publish("bacteria_id", {**FILES["bacteria_id"], "X_test.npy": intensity})
    CATALOGUE["bacteria_id"].checksums.update(
        {file: checksums[file] for file in ("y_test.npy", "wavenumbers.npy")}
    )
    folder = folder_of(
        {"X_test.npy": intensity, **{path.name: path.read_bytes() for path in real.iterdir()}},
        tmp_path / "mine",
    )
    source = datasets.source("bacteria_id", "test", files=folder, data_dir=store)
    assert source.labels[::100].tolist() == json.loads((real / "classes.json").read_text())["strains"]
    assert_array_equal(source.axis, np.load(real / "wavenumbers.npy")[::-1])
