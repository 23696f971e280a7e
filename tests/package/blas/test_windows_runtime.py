"""Visual Studio 2015 and newer cannot link with code that uses an older C runtime."""

import ctypes
import itertools
import os
import re
import struct
from pathlib import Path

import mxnet  # noqa: F401 (It tells the loader where the DLLs are.)
import pytest
from blas_support import BRIDGE, ENGINE, ROOT, shipped_files

pytestmark = pytest.mark.skipif(os.name != "nt", reason="about Windows")

OLD_RUNTIME = re.compile(r"msvcrt|msvc[pr](\d\d|1[0-2]0)d?\.|libgfortran|libgcc|libquadmath")


def imported_dlls(path):
    image = path.read_bytes()
    (header,) = struct.unpack_from("<I", image, 0x3C)
    count, optional_size = struct.unpack_from("<6xH12xH", image, header)
    table = header + 24 + optional_size
    sections = list(struct.iter_unpack("<12xIII16x", image[table : table + 40 * count]))

    def offset(address):
        return next(at + address - start for start, size, at in sections if address < start + size)

    (directory,) = struct.unpack_from("<I", image, header + 144)
    for entry in itertools.count(offset(directory), 20):
        (name,) = struct.unpack_from("<12xI", image, entry)
        if not name:
            return
        yield image[offset(name) : image.index(0, offset(name))].decode().lower()


def test_neither_our_dlls_nor_the_blas_import_an_old_runtime():
    blas_path = ctypes.CDLL(str(BRIDGE)).mxblas_path
    blas_path.restype = ctypes.c_char_p
    ours = [path for path in shipped_files() if path.suffix == ".dll"]
    assert sorted(ours) == sorted([ENGINE, BRIDGE, ENGINE.with_name("libmxnet-extension.dll")])
    for path in [*ours, Path(blas_path().decode())]:
        names = list(imported_dlls(path))
        assert "kernel32.dll" in names
        assert not list(filter(OLD_RUNTIME.match, names)), path


def test_the_import_library_asks_for_no_old_runtime():
    library = (ROOT / "lib" / "libmxnet.lib").read_bytes()
    assert b"__imp_MXImperativeInvoke" in library
    assert b"__iob_func" not in library
