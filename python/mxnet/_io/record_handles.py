"""Decorators for `MXRecordIO`'s methods: safety between threads, and errors that name the file."""

import ctypes
import errno
import functools
import os
import re
import threading
from collections.abc import Callable
from typing import Any

from mxnet.base import _LIB, check_call

from . import locations, record_files
from .errors import DataError, FileError, MXNetError, about_file, reason

Method = Callable[..., Any]
_WRITE_ERRORS = {errno.ENOSPC, errno.EFBIG, errno.EIO, errno.EPIPE}


class _State:
    """What one process knows of an open file. A pickle or a fork starts afresh."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.sought: dict[int, int] = {}  # where each thread's next read starts
        self.witness: int | None = None  # our own descriptor of the file being written
        self.failed = 0  # the errno


def _state(file: Any) -> _State:
    states: dict[int, _State] = file.__dict__.setdefault("_states", {})
    return states.get(pid := os.getpid()) or states.setdefault(pid, _State())


def _path(file: Any) -> str:
    return locations.local_path(file.uri.value.decode())


def forget(pickled: dict[str, Any]) -> None:
    pickled.pop("_states", None)


def exclusive(method: Method) -> Method:
    @functools.wraps(method)
    def locked(file: Any, *args: Any, **kwargs: Any) -> Any:
        with _state(file).lock:
            return method(file, *args, **kwargs)

    return locked


def opened(file: Any) -> None:
    state = _state(file)
    state.sought.clear()
    state.failed = 0
    if file.writable and os.path.isfile(path := _path(file)):
        with about_file(path):
            state.witness = os.open(path, os.O_WRONLY)


def load_index(file: Any) -> None:
    entries = record_files.read_index(file.idx_path, file.key_type, _path(file))
    file.idx, file.keys = dict(entries), [key for key, _ in entries]


def close_index(file: Any) -> None:
    if file.fidx:  # None if opening it failed
        with about_file(file.idx_path):
            file.fidx.close()


def seek(file: Any, offset: int) -> None:
    with (state := _state(file)).lock:
        check_call(_LIB.MXRecordIOReaderSeek(file.handle, ctypes.c_size_t(offset)))
        state.sought[threading.get_ident()] = offset


def reading(read: Method) -> Method:
    @functools.wraps(read)
    def checked(file: Any) -> Any:
        with (state := _state(file)).lock:
            offset = state.sought.pop(threading.get_ident(), None)
            if offset is not None and file.is_open:
                # Another thread may have read or sought since.
                check_call(_LIB.MXRecordIOReaderSeek(file.handle, ctypes.c_size_t(offset)))
            try:
                record = read(file)
            except MXNetError as error:
                problem = f"{_path(file)} is truncated or damaged, or is not a RecordIO file"
                if offset is not None:
                    problem += f", or {file.idx_path} is wrong about byte {offset}"
                raise DataError(f"{problem} ({reason(error)})") from None
        if record is None and os.path.isfile(path := _path(file)):
            if offset is not None:
                raise record_files.damaged(path, offset)
            record_files.check_ends(path)
        return record

    return checked


def writing(write: Method) -> Method:
    @functools.wraps(write)
    def checked(file: Any, buf: bytes) -> None:
        with (state := _state(file)).lock:
            if state.failed and file.is_open:
                raise _incomplete(file, state.failed)
            try:
                write(file, buf)
            except MXNetError as error:
                if not re.search("Write incomplete|cannot write", str(error)):
                    raise
                named = (code for code in _WRITE_ERRORS if os.strerror(code) in str(error))
                state.failed = next(named, errno.EIO)
                raise _incomplete(file, state.failed) from None

    return checked


def close_writer(file: Any) -> None:
    """The engine ignores a failure to write its last buffer, so look at what arrived."""
    state, length = _state(file), ctypes.c_size_t()
    check_call(_LIB.MXRecordIOWriterTell(file.handle, ctypes.byref(length)))
    free = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, use_errno=True)
    ctypes.set_errno(0)
    status = free(("MXRecordIOWriterFree", _LIB))(file.handle)
    # The only sign from a device or a pipe. The Windows engine has an errno of its own.
    code = ctypes.get_errno()
    file.is_open, file.pid = False, None
    check_call(status)
    witness, state.witness = state.witness, None
    if witness is not None:
        # Not through `open`, which is gone when Python closes a forgotten writer at exit.
        try:
            with about_file(_path(file)):
                os.fsync(witness)
                is_short = os.fstat(witness).st_size < length.value
                state.failed = state.failed or errno.EIO * is_short
        finally:
            os.close(witness)
    if state.failed or code in _WRITE_ERRORS:
        raise _incomplete(file, code if code in _WRITE_ERRORS else state.failed)


def _incomplete(file: Any, code: int) -> FileError:
    cause = "is the disk full?" if code == errno.EIO else os.strerror(code)
    return FileError(code, f"Not all records were written ({cause})", _path(file))
