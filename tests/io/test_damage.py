"""A damaged file gives spectra or a sentence of the parser's own, never a stray exception."""

import errno
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import jaxraman as jr
from jaxraman.errors import InputError, ReadError
from jaxraman.io.axes import to_spectra
from jaxraman.io.formats import read_blocks
from jaxraman.io.options import Options
from tests.io import builders
from tests.io.builders import Y

pytestmark = pytest.mark.filterwarnings("ignore")
KINDS = ["a.spc", "old.spc", "a.spa", "a.jdx", "rows.csv", "columns.txt", "long.csv"]


@pytest.fixture(scope="module")
def sound(binary):
    return {
        "a.spc": binary.spc([[1, 2, 3], [4, 5, 6]]),
        "old.spc": binary.old_spc([1, 2, 3], 4),
        "a.spa": binary.spa([1, 2, 3]),
        "a.wdf": binary.wdf([[1, 2, 3]], [4, 5, 6], 1),
        "a.jdx": b"##FIRSTX=2\n##LASTX=20\n##NPOINTS=10\n##XYDATA=(X++(Y..Y))\n2AJT%jT\n12AjV\n20c\n##END=",
        "rows.csv": b'name,label,400,401,402\n"a,1",x,1.5,7,2\nb,y,3,1,2\nc,y,5,1,8\n',
        "columns.txt": b"#Laser=\t785\nShift\ta\tb\n400,5\t1\t9\n401,5\t7\t2\n402,5\t3\t4\n",
        "long.csv": b"id,wave,counts\n"
        + b"".join(b"%d,40%d,%d\n" % (i // 4, i % 4, i * 7 % 5) for i in range(8)),
    }


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(data=st.data())
def test_altered_files(tmp_path_factory, sound, name, data):
    content = bytearray(sound[name])
    patches = st.binary(max_size=3) | st.sampled_from([b"\xff\xff\xff\x7f", b"\n", b'"', b",", b"\t", b"inf"])
    for start, patch in data.draw(st.lists(st.tuples(st.integers(0, len(content)), patches), max_size=4)):
        content[start : start + max(len(patch), 1)] = patch
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    with suppress(InputError):
        for block in read_blocks(path, Options()):
            assert 2 <= to_spectra(block, Options()).shape[1] <= len(content)


@pytest.mark.parametrize("name", ["a.spc", "old.spc", "a.spa", "a.wdf", "a.jdx"])
def test_cut_files_are_right_or_refused(save, sound, name):
    whole = jr.read(save(sound[name], name))
    for size in np.linspace(0, len(sound[name]) - 1, 60, dtype=int):
        with suppress(ReadError):
            assert_array_equal(jr.read(save(sound[name][:size], name)).intensity, whole.intensity)


@pytest.mark.parametrize(
    "xml",
    [
        '<?xml version="1.0" encoding="UQF-8"?><LSX_Data/>',
        "<LSX_Data><LSX_Matrix><LSX_Row>1 20L6.5</LSX_Row></LSX_Matrix></LSX_Data>",
        "<LSX_Data><LSX_Ma",
    ],
)
def test_damaged_labspec_xml(save, xml):
    with pytest.raises(ReadError, match=r"a\.xml: it (is damaged|has text)"):
        jr.read(save(xml, "a.xml"))


_FLOATS = Y.astype("<f4")
BUILT = {
    "a.spg": builders.omnic(),
    "extended.spa": builders.omnic(Y[:1], extended=True),
    "planes.spc": builders.spc([(0, 0, 1, row.tobytes()) for row in _FLOATS], extra=[(312, "fIf", 5, 2, 1)]),
    "own.spc": builders.spc([(-128, 0, 0, _FLOATS[:2].tobytes())] * 2, 0xC4, points=0),
    "a.0": builders.opus((4 << 10 | 15, Y, range(4)), (4 << 10 | 15, Y[0], None)),
    "a.sp": builders.perkinelmer_sp(),
    "a.fsm": builders.perkinelmer_fsm(),
    "a.jws": builders.jasco(axis=range(6)),
    "flat.jws": builders.flat_jasco(),
    "2.spe": builders.winspec(),
    "3.spe": builders.lightfield(),
    "a.sif": builders.andor(),
    "a.asp": b"3\n900\n400\n1\n2\n4\n0.5\n0.25\n7\n",
    "a.hdr": builders.envi()[0].encode(),
    "pages.jdx": builders.ntuples().encode(),
    "a.zip": builders.zipped({"a/1.txt": "400,1\n401,2\n", "b/1.txt": "400,3\n401,1\n"}),
}
# Where a library parses part of the file, its own errors reach `blaming`, which words them.
BY_LIBRARIES = ("a.0", "a.jws", "a.zip")


def damaged(data, count, seed=0):
    """Copies that are cut, or overwritten near the bytes that mean something."""
    rng = np.random.default_rng(seed)
    patches = [b"\xff\xff\xff\x7f", b"\xff" * 8, b"\0" * 4, b"\xfc\xff", b"\1", b"9" * 9, b"-", b"\n", b","]
    places = np.flatnonzero(np.frombuffer(data, "u1") % 255)
    for turn in range(count):
        content = bytearray(data)
        for start in np.maximum(rng.choice(places, 1 + turn % 3) - rng.integers(2), 0):
            patch = patches[rng.integers(len(patches))] if rng.random() < 0.7 else rng.bytes(2)
            content[start : start + len(patch)] = patch
        yield bytes(content) if turn % 8 else data[: rng.integers(len(data))]


@pytest.mark.parametrize("name", BUILT)
def test_damaged_instrument_files_give_our_error_in_little_memory(save, name):
    save(builders.envi()[1], "a.img")
    read = jr.read if name in BY_LIBRARIES else lambda path: read_blocks(path, Options())
    assert len(read(save(BUILT[name], name)))
    tracemalloc.start()
    try:
        for content in damaged(BUILT[name], 80):
            with suppress(ReadError):
                read(save(content, name))
        assert tracemalloc.get_traced_memory()[1] < 2**29
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError("Unable to allocate 7 GiB"), "more memory"),
        (OSError(errno.ENOMEM, "mmap"), "more memory"),
        (OSError(errno.EACCES, "Unable to open file (name = ...)"), "Permission denied"),
        (BlockingIOError(errno.EAGAIN, "unable to lock file"), "locked"),
        (NotImplementedError("That compression method is not supported"), "compression method"),
        (ImportError("libhdf5"), "library"),
        (RecursionError(), "nest"),
    ],
)
def test_a_sound_file_is_not_called_damaged(save, monkeypatch, error, cause):
    def fail(*_):
        raise error

    monkeypatch.setattr("jaxraman.io.formats.spc.read", fail)
    with pytest.raises(ReadError, match=cause) as caught:
        jr.read(save("?", "a.spc"))
    assert "damaged" not in str(caught.value).rpartition("a.spc")[2]
