"""A damaged file gives spectra or a sentence of the parser's own, never a stray exception."""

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
