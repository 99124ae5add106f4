import struct
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or rows of cells to a file below tmp_path."""

    def save(content, name="data.csv", delimiter=","):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = "".join(delimiter.join(map(str, row)) + "\n" for row in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def binary():
    """Builders of small instrument files, from each format's published layout."""
    return SimpleNamespace(spc=spc, old_spc=old_spc, spa=spa, wdf=wdf)


def spc(rows, *, flags=0, exponent=-128, own_exponents=None, axes=None, order="<"):
    flags |= 0x04 * (len(rows) > 1)
    version = 0x4B if order == "<" else 0x4C
    header = struct.pack(
        f"{order}BBBbIddIB", flags, version, 0, exponent, len(rows[0]), 900, 400, len(rows), 13
    )
    data = header.ljust(512, b"\0")
    if flags & 0xC0 == 0x80:
        data += np.array(axes, order + "f4").tobytes()
    for index, row in enumerate(rows):
        own = own_exponents[index] if own_exponents else 0
        data += struct.pack(f"{order}BbHfffI12x", 0, own, index, 5 * index, 5 * index + 5, 0, len(row))
        if flags & 0x40:
            data += np.array(axes[index], order + "f4").tobytes()
        data += np.array(row, order + ("f4" if exponent == -128 else "i2" if flags & 1 else "i4")).tobytes()
    return data


def old_spc(integers, exponent):
    header = struct.pack("<BBhfffB", 0, 0x4D, exponent, len(integers), 400, 900, 1).ljust(256, b"\0")
    return header + b"".join(struct.pack("<hH", value >> 16, value & 0xFFFF) for value in integers)


def spa(values):
    data = b"Spectral Data File\r\n".ljust(294, b"\0") + struct.pack("<H8x", 2)
    data += struct.pack("<HII6x", 2, 336, 24) + struct.pack("<HII6x", 3, 360, 4 * len(values))
    return data + struct.pack("<IIIIff", 3, len(values), 1, 17, 900, 400) + np.array(values, "<f4").tobytes()


def wdf(rows, axis, collected):
    def block(name, body):
        return struct.pack("<4sIQ", name, 0, 16 + len(body)) + body

    counts = struct.pack("<IQQIIII", len(axis), len(rows), collected, 1, 1, len(axis), 1)
    origins = struct.pack("<III16s", 1, 3, 5, b"X") + np.arange(len(rows), dtype="<f8").tobytes()
    return (
        block(b"WDF1", (bytes(44) + counts).ljust(496, b"\0"))
        + block(b"DATA", np.array(rows, "<f4").tobytes())
        + block(b"XLST", struct.pack("<II", 19, 1) + np.array(axis, "<f4").tobytes())
        + block(b"ORGN", origins)
    )
