import gc
import tempfile

import pytest
from numpy.testing import assert_array_equal

import jaxraman as jr
from jaxraman.errors import ReadError
from tests.io.builders import zipped

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
FILES = {
    f"{label}/rep{group}/{n}.txt": f"400,{n}\n401,{group}\n402,{len(label)}.5\n"
    for label in ("blé", "rye grass")
    for group in (1, 2)
    for n in (2, 10)
}


def assert_same(first, second):
    for field in ("intensity", "labels", "groups", "names"):
        assert_array_equal(getattr(first, field), getattr(second, field))


@pytest.mark.parametrize(("wrapper", "slash"), [("", "/"), ("study/", "/"), ("study/", "\\")])
def test_an_archive_reads_as_its_folder(save, tmp_path, monkeypatch, wrapper, slash):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for name, text in FILES.items():
        save(text, f"folder/{name}")
    members = {(wrapper + name).replace("/", slash): text for name, text in reversed(FILES.items())}
    archive = save(zipped(members | {"__MACOSX/._a.txt": "?", ".DS_Store": "?"}), "a.ZIP")
    assert_same(jr.read(archive), jr.read(tmp_path / "folder"))
    assert jr.io.source_files(archive) == [archive]
    gc.collect()
    assert not list(scratch.iterdir())


def test_an_archive_a_class_and_a_backup_beside_a_folder(save, tmp_path):
    archives = {}
    for label in ("blé", "rye grass"):
        archives[f"{label}.zip"] = zipped({n: text for n, text in FILES.items() if n.startswith(label)})
    for name, text in FILES.items():
        save(text, f"folder/{name}")
    folder, paths = jr.read(tmp_path / "folder"), [save(data, f"zips/{n}") for n, data in archives.items()]
    save(zipped(FILES), "folder/backup.zip")
    for source in (paths, tmp_path / "zips", save(zipped(archives), "nested.zip"), tmp_path / "folder"):
        assert_same(jr.read(source), folder)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../a.txt": "1"}, "points outside"),
        ({"b\\..\\..\\a.txt": "1"}, "points outside"),
        ({"C:/a.txt": "1"}, "points outside"),
        ({"a/" * 40 + "a.txt": "1"}, "levels of folders"),
        ({"a.zip": zipped({"a.zip": zipped({"a.zip": zipped(FILES)})})}, "other archives"),
        ({"top/a.spc": "?" * 9}, r"read a\.zip.top.a\.spc: it is not a Galactic"),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(save, members, cause):
    with pytest.raises(ReadError, match=cause):
        jr.read(save(zipped(members), "a.zip"))


@pytest.mark.parametrize(("limit", "cause"), [("MAX_FILES", "8 files"), ("MAX_BYTES", "unpacked bytes")])
def test_limits(save, monkeypatch, limit, cause):
    monkeypatch.setattr(f"jaxraman.io.archives.{limit}", 7)
    with pytest.raises(ReadError, match=cause):
        jr.read(save(zipped(FILES), "a.zip"))
