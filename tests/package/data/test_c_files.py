"""The C API saves completely or keeps the earlier file, and reads tables rightly or fails."""

import ctypes
import errno
import os
import signal
import struct

import mxnet as mx
import pytest
from mxnet._conda.engine import system
from mxnet.base import _LIB, check_call

pytestmark = pytest.mark.skipif(system() != "linux", reason="only Linux's engine lets us in")


def save_arrays(path, size):
    array = mx.nd.ones(size)
    check_call(_LIB.MXNDArraySave(bytes(path), 1, (ctypes.c_void_p * 1)(array.handle), None))


def save_symbol(path, size):
    symbol = mx.sym.var("x" * size)
    check_call(_LIB.MXSymbolSaveToFile(symbol.handle, bytes(path)))


@pytest.fixture
def fill_disk():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    def run(action, room):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            action()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    yield run
    signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("size", [100, 100_000])
@pytest.mark.parametrize(("save", "load"), [(save_arrays, mx.nd.load), (save_symbol, mx.sym.load)])
def test_a_save_is_whole_or_keeps_the_earlier_file(tmp_path, fill_disk, save, load, size):
    (link := tmp_path / "link").symlink_to(path := tmp_path / "file")
    save(path, 1)
    path.chmod(0o640)
    earlier = path.read_bytes()
    with pytest.raises(mx.MXNetError, match=f"link: {os.strerror(errno.EFBIG)}"):
        fill_disk(lambda: save(link, size), 50)
    assert path.read_bytes() == earlier
    save(link, size)
    load(str(path))
    assert path.stat().st_size > len(earlier) and path.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [path, link]


def test_a_symbol_of_any_length_is_saved(tmp_path):
    for size in range(1, 1100):
        save_symbol(path := tmp_path / "net.json", size)
        assert f'"{"x" * size}"' in path.read_text()


def test_a_record_that_does_not_fit_fails(tmp_path, fill_disk):
    handle = ctypes.c_void_p()
    check_call(_LIB.MXRecordIOWriterCreate(bytes(tmp_path / "a.rec"), ctypes.byref(handle)))
    size = ctypes.c_size_t(80)
    with pytest.raises(mx.MXNetError, match=r"a\.rec"):
        fill_disk(lambda: check_call(_LIB.MXRecordIOWriterWriteRecord(handle, bytes(80), size)), 50)
    check_call(_LIB.MXRecordIOWriterFree(handle))


def test_damaged_sparse_indices_do_not_load(tmp_path):
    mx.nd.save(str(path := tmp_path / "a"), mx.nd.sparse.row_sparse_array(([[1]], [77]), (99, 1)))
    data = path.read_bytes().replace(struct.pack("<q", 77), struct.pack("<q", 99))
    results = [ctypes.byref(ctypes.c_void_p()) for _ in range(4)]
    with pytest.raises(mx.MXNetError, match="damaged indices"):
        check_call(_LIB.MXNDArrayLoadFromBuffer(data, ctypes.c_size_t(len(data)), *results))


@pytest.fixture
def first_row(tmp_path):
    def read(kind, text, suffix="", **options):
        (path := tmp_path / "table").write_bytes(text.encode())
        options |= {f"data_{kind.lower()}": f"{path}{suffix}", "data_shape": (2,), "batch_size": 1}
        return next(getattr(mx.io, f"{kind}Iter").__wrapped__(**options)).data[0].asnumpy()[0]

    return read


@pytest.mark.parametrize(
    ("kind", "text", "suffix"),
    [
        ("CSV", "\ufeff1.5, +2e1\r\n\r\n0,0\r\n", ""),
        ("CSV", "1.5;20", "?delimiter=;"),
        ("LibSVM", "1:0.5 qid:3 0:1.5\t1:20 # a comment\n", ""),
        ("LibSVM", "-1 1:1.5 2:20\n", "?indexing_mode=1"),
    ],
)
def test_plain_tables_are_read(first_row, kind, text, suffix):
    assert first_row(kind, text, suffix).tolist() == [1.5, 20]


@pytest.mark.parametrize(
    ("kind", "text", "options", "cause"),
    [
        ("CSV", "a,b\n1,2\n", {}, "row 1: 'a'"),
        ("CSV", "1,2\n3,15%\n", {}, "row 2: '15%'"),
        ("CSV", "1,,2\n", {}, "row 1: ''"),
        ("CSV", "010,2\n", {"dtype": "int32"}, "'010'"),
        ("CSV", "1.5,2\n", {"dtype": "int64"}, "'1.5'"),
        ("CSV", "1,2\n", {"num_parts": 2}, "num_parts"),
        ("CSV", "1,2,3\n", {"suffix": "?label_column=0"}, "label_csv"),
        ("LibSVM", "1 2:1\n", {}, "index 2"),
        ("LibSVM", "1 1:1 0:1\n", {}, "index 0"),
        ("LibSVM", "1 0\n", {}, "row 1"),
    ],
)
def test_other_tables_are_refused(first_row, kind, text, options, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        first_row(kind, text, **options)
