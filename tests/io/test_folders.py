import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxraman as jr
from jaxraman.errors import JaxramanWarning, ReadError

pytestmark = pytest.mark.filterwarnings("error")
AXIS = np.arange(400.0, 420)


@pytest.fixture
def tree(save, tmp_path):
    rng = np.random.default_rng(0)

    def tree(*names, spectra=1):
        for name in names:
            save(zip(AXIS, *rng.random((spectra, 20)), strict=True), f"data/{name}", "\t")
        return tmp_path / "data"

    return tree


def test_replicates_of_different_species_are_different_groups(tree):
    spectra = jr.read(tree("a/rep1/10.txt", "a/rep1/2.txt", "b/rep1/1.txt", "unlabelled/1.txt", "z.txt"))
    assert list(spectra.names[:3]) == ["a/rep1/2.txt", "a/rep1/10.txt", "b/rep1/1.txt"]
    assert list(spectra.labels) == ["a", "a", "b", None, None]
    assert list(spectra.groups[:3]) == ["a/rep1", "a/rep1", "b/rep1"]


def test_a_patient_under_two_classes_is_one_group(tree):
    assert set(jr.read(tree("normal/patient3/1.txt", "tumour/patient3/1.txt")).groups) == {"patient3"}


def test_each_map_is_a_group(tree):
    spectra = jr.read(tree("a/1.txt", "a/2.txt", "b/1.txt", spectra=2))
    assert list(spectra.groups) == ["a/1.txt"] * 2 + ["a/2.txt"] * 2 + ["b/1.txt"] * 2
    assert list(spectra.names[:2]) == ["a/1.txt#0", "a/1.txt#1"]


def test_one_table_a_class_gives_no_groups(tree):
    assert jr.read(tree("a/all.txt", "b/all.txt", spectra=3)).groups is None


def test_globs_lists_and_wrapping_folders_agree(tree):
    root = tree("raw/a/rep1/1.txt", "raw/b/rep1/1.txt")
    files = jr.io.source_files(root)
    for source in (
        root,
        root / "raw",
        f"{root}/raw/**/*.txt",
        files,
        [*files, *files],
        sorted(root.glob("raw/*")),
    ):
        assert list(jr.read(source).labels) == ["a", "b"]


def test_folder_levels_by_option(tree):
    root = tree("monday/a/1.txt", "tuesday/a/1.txt")
    spectra = jr.read(root, folders="group/label")
    assert (list(spectra.labels), list(spectra.groups)) == (["a", "a"], ["monday", "tuesday"])
    assert jr.read(root, folders="none").labels is None


def test_strays_are_skipped_but_a_broken_spectrum_is_not(tree, save):
    root = tree("a/1.txt")
    for name in (".DS_Store", "a/._1.txt", "README.txt", "a/photo.png", "lab notes.txt", "a/1.l6s"):
        save("something else", f"data/{name}")
    (root / "a/loop").symlink_to(root)
    with pytest.warns(JaxramanWarning, match="photo.png"):
        assert len(jr.read(root)) == 1
    save("", "data/a/2.txt")
    with pytest.raises(ReadError, match=r"2\.txt: it is empty"):
        jr.read(root)


def test_two_exports_of_one_measurement_are_read_once(tree):
    root = tree("1.txt")
    jr.write(jr.read(root), root / "1.csv")
    with pytest.warns(JaxramanWarning, match="second exports"):
        assert len(jr.read(root)) == 1


def test_axes_of_equal_length_and_ends_are_still_resampled(save, tmp_path):
    bent = 400 + (AXIS - 400) ** 2 / 19
    save(zip(AXIS, 3 * AXIS, strict=True), "1.txt")
    save(zip(bent, 3 * bent, strict=True), "2.txt")
    with pytest.warns(JaxramanWarning, match="resampled"):
        spectra = jr.read(tmp_path)
    assert_allclose(spectra.intensity, [3 * spectra.axis] * 2)
    save(zip(AXIS + 100, AXIS, strict=True), "2.txt")
    with pytest.raises(ReadError, match=r"no range in common: 2\.txt"):
        jr.read(tmp_path)


@pytest.mark.parametrize(
    "sheet",
    [
        "file,label\n1.txt,Na\n2.txt,-2\n3.txt,大腸菌\n4.txt,\n",
        "My plates\n\n Class ;File Name\r\n大腸菌;3\r\nNa;1\r\n-2;2\r\n;4\r\n",
        "1.txt\tNa\nC:\\data\\2.txt\t-2\n./3.TXT\t大腸菌\n4.txt\n",
    ],
)
def test_sheets_as_people_type_them(tree, save, sheet):
    root = tree("1.txt", "2.txt", "3.txt", "4.txt")
    assert list(jr.read(root, labels=save(sheet, "data/key.csv")).labels) == ["Na", "-2", "大腸菌", None]


def test_folders_of_patients_become_groups_under_a_sheet(tree, save):
    root = tree("ann/1.txt", "bob/1.txt", "cy/1.txt", "di/1.txt")
    with pytest.warns(JaxramanWarning, match="does not list 1 of the 4"):
        spectra = jr.read(root, labels=save("folder,diagnosis\nann,ill\nbob,ill\ncy,well\n"))
    assert list(spectra.labels) == ["ill", "ill", "well", None]
    assert list(spectra.groups) == ["ann", "bob", "cy", "di"]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("file,label\n1.txt,x\n", "could be any of"),
        ("file,label\na/1.txt,x\na/1.txt,y\nb/1.txt,y\n", "twice"),
        ("file,label\nother.txt,x\n", "none of its names"),
        ("label\nx\ny\nz\n", "3 rows for 2 spectra"),
    ],
)
def test_unclear_sheets_are_refused(tree, save, sheet, cause):
    with pytest.raises(ReadError, match=cause):
        jr.read(tree("a/1.txt", "b/1.txt"), labels=save(sheet))
