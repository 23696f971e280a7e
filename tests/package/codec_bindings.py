"""Decode images, and show from the Linux loader's own log where the engine's codec calls went.

Fails unless all went to the environment's shared libraries, and the pixels are right.
"""

import argparse
import os
import platform
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

GREY = 192
PIXELS = bytes([GREY]) * 64
LIBRARY_FOLDER = Path(sys.prefix, "lib").resolve()
SYMBOLS = {
    "libjpeg": r"j(peg|init|simd)_\w+",
    "libpng16": r"png_\w+",
    "libtiff": r"_?TIFF\w+",
    "libz": r"(adler32|crc32|deflate|inflate|gz)\w*",
}
if platform.machine() == "aarch64":
    del SYMBOLS["libtiff"]  # That engine hides its copy.
BINDING = re.compile(r"binding file (.+) \[\d+\] to (.+) \[\d+\]: \w+ symbol `([a-zT_][^Z]\w*)'")

PYTHON_PROGRAM = """
import importlib, sys
modules, *files = sys.argv[1:]
for name in modules.split():
    importlib.import_module(name)
import mxnet as mx
for file in files:
    content = open(file, "rb").read()
    writer = mx.recordio.MXRecordIO(file + ".rec", "w")
    writer.write(mx.recordio.pack(mx.recordio.IRHeader(0, 0, 0, 0), content))
    writer.close()
    batches = mx.io.ImageRecordIter(path_imgrec=file + ".rec", data_shape=(3, 8, 8), batch_size=1)
    pixels = {*mx.image.imdecode(content).asnumpy().flat, *next(batches).data[0].asnumpy().flat}
    print(*map(int, pixels))
"""


def jpeg():
    def segment(marker, body):
        return struct.pack(">HH", marker, len(body) + 2) + body

    def one_code(table, symbol):
        return segment(0xFFC4, bytes([table, 1, *[0] * 15, symbol]))

    return b"".join(
        [
            b"\xff\xd8",
            segment(0xFFDB, bytes([0, *[1] * 64])),
            segment(0xFFC0, struct.pack(">BHHBBBB", 8, 8, 8, 1, 1, 0x11, 0)),
            one_code(0x00, 10),  # The mean takes ten bits,
            one_code(0x10, 0),  # and nothing follows it.
            segment(0xFFDA, bytes([1, 1, 0, 0, 63, 0])),
            struct.pack(">H", (GREY - 128) * 8 << 5 | 0b01111),
            b"\xff\xd9",
        ]
    )


def png():
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIB4x", 8, 8, 8)
    rows = b"IDAT" + zlib.compress((b"\0" + PIXELS[:8]) * 8)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, rows, b"IEND"]))


def tiff(compression, strip):
    tags = {256: 8, 257: 8, 258: 8, 259: compression, 262: 1, 273: 8, 278: 8, 279: len(strip)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + directory


SAMPLES = {"a.jpg": jpeg(), "a.png": png(), "a.tif": tiff(1, PIXELS)}
# One block, which repeats a byte. A frozen libtiff decodes it to garbage.
ZSTANDARD = tiff(50000, struct.pack("<IBBHBB", 0xFD2FB528, 0x20, 64, 64 << 3 | 0b011, 0, GREY))


def bindings(command, samples):
    """(caller, library, symbol) for every codec symbol that the loader bound in the command."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in samples]
        for file, content in zip(files, samples.values(), strict=True):
            file.write_bytes(content)
        debug = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": f"{scratch}/log"}
        result = subprocess.run(
            [*command, *files], env=os.environ | debug, capture_output=True, text=True, timeout=900
        )
        assert result.returncode == 0, result.stderr
        assert result.stdout.split() == [str(GREY)] * len(files), result.stdout
        log = "".join(path.read_text(errors="replace") for path in Path(scratch).glob("log.*"))
    codec_symbol = re.compile("|".join(SYMBOLS.values()))
    return {
        (Path(caller).name, Path(library).resolve(), symbol)
        for caller, library, symbol in BINDING.findall(log)
        if codec_symbol.fullmatch(symbol)
    }


def check(command, samples=SAMPLES, uncalled=()):
    """Python has the loader bind every function at once, and a C program only those it calls."""
    found = bindings(command, samples)
    assert not [each for each in found if each[1].name == "libmxnet.so"], "a frozen copy is in use"
    for codec, pattern in SYMBOLS.items():
        calls = sorted(
            (symbol, library)
            for caller, library, symbol in found
            if caller == "libmxnet.so" and re.fullmatch(pattern, symbol)
        )
        libraries = {library for _, library in calls}
        for library in libraries:
            print(f"{library}:", *(symbol for symbol, each in calls if each == library))
        assert libraries or codec in uncalled, codec
        assert libraries <= {next(LIBRARY_FOLDER.glob(f"{codec}.so.*")).resolve()}, codec


def check_python(*imported_first):
    check([sys.executable, "-c", PYTHON_PROGRAM, " ".join(imported_first)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", help="one that prints a pixel of each file that it is given")
    parser.add_argument("--import-first", action="append", default=[], metavar="MODULE")
    arguments = parser.parse_args()
    if arguments.program:
        samples = SAMPLES | ({"z.tif": ZSTANDARD} if "libtiff" in SYMBOLS else {})
        check([arguments.program], samples, uncalled=["libz"])
    for module in arguments.import_first:
        print(f"after import {module}:")
        check_python(module)
