"""Small instrument files, built from each format's layout. Each holds `Y` unless it is given other values."""

import io
import struct
import zipfile

import numpy as np

Y = np.arange(24.0).reshape(4, 6) ** 2 % 17 + 1


def placed(size, *fields):
    """Zeros, with each (offset, struct format, values...) written in."""
    data = bytearray(size)
    for offset, layout, *values in fields:
        struct.pack_into("<" + layout, data, offset, *values)
    return bytes(data)


def omnic(rows=Y, kinds=(17,) * 4, extended=False):
    bodies = []
    for index, (row, kind) in enumerate(zip(rows, kinds, strict=False)):
        header = struct.pack("<IIIIff", 3, len(row), 1, kind, 900, 400)
        bodies += [(2, header), (107, b"s%d\0" % index), (3, np.array(row, "<f4").tobytes())]
    entry = struct.Struct("<HQI8x" if extended else "<HII6x")
    magic = b"Spectral Exte File" if extended else b"Spectral Data File"
    data, offset = placed(304, (0, "18s", magic), (294, "H", len(bodies))), 304 + entry.size * len(bodies)
    for key, body in bodies:
        data, offset = data + entry.pack(key, offset, len(body)), offset + len(body)
    return data + b"".join(body for _, body in bodies)


def spc(subfiles, flags=0x04, exponent=-128, points=6, unit=13, extra=()):
    """Subfiles are (exponent, z, w, bytes)."""
    start = (0, "BBBbIddIB", flags, 0x4B, 0, exponent, points, 400, 900, len(subfiles), unit)
    parts = [struct.pack("<xbxxf8xI4xf4x", own, z, 6, w) + body for own, z, w, body in subfiles]
    return placed(512, start, *extra) + b"".join(parts)


def opus(*blocks):
    """Blocks are (type, values, times); those with times are a series."""
    bodies = []
    for kind, values, times in blocks:
        body = np.array(values, "<f4").tobytes()
        if times is not None:
            kind, rows = kind | 2 << 19, np.array(values, "<f4")
            infos = [placed(152, (104, "d", 1), (136, "dd", time, time + 1)) for time in times]
            body = struct.pack("<6i", 0, len(rows), 24, 24, 152, 0)
            body += b"".join(row.tobytes() + info for row, info in zip(rows, infos, strict=True))
        status = struct.pack("<4shhi4shh4s", b"NPT", 0, 2, 6, b"DXU", 3, 2, b"WN")
        for key, value in ((b"FXV", 400), (b"LXV", 900), (b"CSF", 1)):
            status += struct.pack("<4shhd", key, 1, 4, value)
        bodies += [(kind, body), (kind | 1 << 4, status + b"END".ljust(8, b"\0"))]
    data, offset = struct.pack("<4sd3i", b"\n\n\xfe\xfe", 0, 24, *[len(bodies)] * 2), 24 + 12 * len(bodies)
    for kind, body in bodies:
        data, offset = data + struct.pack("<3i", kind, len(body) // 4, offset), offset + len(body)
    return data + b"".join(body for _, body in bodies)


def _record(key, body):
    return struct.pack("<hI", key, len(body)) + body


def perkinelmer_sp(label=b"nm"):
    members = {
        -29827: b"#u\x04\x00caf\xe9",
        -29838: struct.pack("<Hdd", 29981, 400, 900),
        -29835: struct.pack("<HI", 29995, 6),
        -29833: struct.pack("<HH", 29987, len(label)) + label,
        -29828: struct.pack("<HI", 29974, 48) + Y[0].tobytes(),
    }
    return b"PEPE".ljust(44, b"\0") + _record(120, b"".join(_record(*each) for each in members.items()))


def perkinelmer_fsm():
    header = struct.pack("<H1s10d3I", 1, b"a", 5, 7, 100, 400, 900, 0, 0, 10, 20, 400, 2, 2, 6)
    header += b"\x01\x00Y\x01\x00X\x04\x00cm-1"
    spectra = b"".join(_record(5105, row.astype("<f4").tobytes()) for row in Y)
    return b"PEPE".ljust(44, b"\0") + _record(5100, header) + spectra


def compound(streams):
    """An OLE2 document with an allocation table, a directory, a mini table and one sector of mini sectors."""
    end, free, small, table = 0xFFFFFFFE, 0xFFFFFFFF, b"", []

    def entry(name, kind, right, child, start, size):
        text = name.encode("utf-16-le")
        links = (64, "HBBIII", len(text) + 2, kind, 1, free, right, child)
        return placed(128, (0, "64s", text), links, (116, "II", start, size))

    directory = entry("Root Entry", 5, free, 1, 3, 512)
    for number, (name, body) in enumerate(streams.items(), 1):
        directory += entry(
            name, 2, number + 1 if number < len(streams) else free, free, len(table), len(body)
        )
        sectors = -(-len(body) // 64)
        table += [*range(len(table) + 1, len(table) + sectors), end]
        small += body.ljust(64 * sectors, b"\0")
    magic = (0, "8s16x5H", bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6)
    header = placed(80, magic, (44, "9I", 1, 1, 0, 4096, 2, 1, end, 0, 0))
    tables = [np.array(each, "<u4").tobytes() for each in ([0xFFFFFFFD, end, end, end], table)]
    sectors = [
        (header, b"\xff"),
        (tables[0], b"\xff"),
        (directory, b"\0"),
        (tables[1], b"\xff"),
        (small, b"\0"),
    ]
    return b"".join(body.ljust(512, fill) for body, fill in sectors)


def jasco(channels=1, code=0x10000100, axis=None):
    streams = {
        "DataInfo": placed(96, (0, "6I3dI", 3, 1, 0, channels, 1, 6, 400, 900, 100, code)),
        "Y-Data": Y[:channels].astype("<f4").tobytes(),
    }
    return compound(streams | ({} if axis is None else {"X-Data": np.array(axis, "<f4").tobytes()}))


def flat_jasco():
    # The last x is that of a longer scan that was planned.
    header = placed(0x740, (0, "4s", b"L~S "), (0x82, "HI3dI", 1, 6, 400, 2000, 100, 0x10000103))
    return header + Y[0].astype("<f4").tobytes()


def winspec(code=3, dtype="<u2", region=(1, 6, 1), calibrated=1):
    shape = (42, "H", 6), (656, "H", 2), (1446, "I", 2), (108, "h", code), (1512, "3H", *region)
    calibration = (3098, "4B", calibrated, 4, 4, 1), (3263, "3d", 300, 100, 9), (3311, "d", 785)
    return placed(4100, *shape, *calibration, (1992, "f", 2.5)) + Y.astype(dtype).tobytes()


def lightfield():
    """Two frames, each of two regions and a time stamp. The second region bins the sensor's right part."""
    body = b"".join(frame.astype("<u2").tobytes() + bytes(8) for frame in Y.reshape(2, 12))
    region = '<DataBlock type="Region" width="6" height="1" size="12" stride="12" calibrations="{}"/>'
    footer = f"""<SpeFormat xmlns="http://www.princetoninstruments.com/spe/2009"><DataFormat>
        <DataBlock type="Frame" count="2" pixelFormat="MonochromeUnsigned16" stride="32" calibrations="1">
        {region.format(2)}{region.format(3)}</DataBlock></DataFormat><Calibrations><WavelengthMapping id="1">
        <Wavelength>{",".join(map(str, range(400, 1800, 100)))}</Wavelength></WavelengthMapping>
        <SensorMapping id="2" x="0" xBinning="1"/><SensorMapping id="3" x="2" xBinning="2"/>
        </Calibrations></SpeFormat>"""
    return placed(4100, (678, "Q", 4100 + len(body)), (1992, "f", 3)) + body + footer.encode()


def andor(track=b"1 2 6 1 1 1", shown=b"Wavelength"):
    """Two frames of two rows."""
    lines = [
        b"Andor Technology Multi-Channel File\n65538 1",
        b"65547 0 0 1 5 -50 " + b" " * 10 + b"0 1 1 1 1 \0 1 1 " + b"0 " * 26,
        b"DU888\n 6 2 1\na \n65538 1\nu\n65538 \1 \2 \3 \0 0 0",
        b"65539 300 100 0 0\n0 1 0 0\n0 1 0 0\n785\n13\n13\n13",
        b"%d\n%s6\nCounts12\nPixel number65541 1 2 6 1 2 1 24 12" % (len(shown), shown),
        b"65538 " + track + b" 0\n   0\n   0\n0\n",
    ]
    return b"\n".join(lines) + Y.astype("<f4").tobytes()


def envi(interleave="bip", code=4, dtype="<f4", extra=""):
    """A header, and the values of two lines of two samples after three other bytes."""
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave.lower()]
    header = (
        "ENVI\ndescription = {\n bands = 9 }\nsamples = 2\nlines = 2\nbands = 6\nheader offset = 3\n"
        f"data type = {code}\ninterleave = {interleave}\n{'byte order = 1' * (dtype[0] == '>')}\n"
        f"Wavelength Units = Nanometers\nwavelength = {{\n400, 500, 600,\n700, 800, 900}}\n{extra}\n"
    )
    return header, b"abc" + Y.reshape(2, 2, 6).transpose(order).astype(dtype).tobytes()


def ntuples():
    head = (
        "##TITLE=t\n##JCAMP-DX=5.01\n##NTUPLES=IR\n##SYMBOL=X, Y, T\n##VAR_DIM=6, 6, 4\n"
        "##UNITS=NANOMETERS, ABSORBANCE, SECONDS\n##FIRST=400, 1, 0\n##LAST=900, 1, 9\n##FACTOR=1, 0.5, 1\n"
    )
    pages = (
        f"##PAGE=T={3 * index}\n##DATA TABLE=(X++(Y..Y)), XYDATA\n400 {' '.join(f'{2 * y:g}' for y in row)}\n"
        for index, row in enumerate(Y)
    )
    return head + "".join(pages) + "##END NTUPLES=IR\n##END=\n"


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
