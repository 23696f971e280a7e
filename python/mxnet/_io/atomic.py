"""Replace a file in one step, so that a failure or a kill leaves the earlier one whole."""

import errno
import functools
import os
import shutil
import stat
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any

_PREFIX, _SUFFIX = ".mxnet-save-", ".tmp"
_ABANDONED_AFTER_SECONDS = 3600
# Virus scanners and indexers hold a new file for a moment, and Windows then refuses to rename it.
_SECONDS_BEFORE_EACH_TRY = (0, 0.01, 0.03, 0.1, 0.3, 1)

_group: ContextVar[ExitStack | None] = ContextVar("group", default=None)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield the name of an empty file, which takes `path`'s place if the block succeeds.

    Links are followed, and the permissions stay. A device or a pipe is sent the file's contents.
    """
    path = os.fspath(path)
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream, tempfile.TemporaryDirectory() as folder:
            yield (draft := os.path.join(folder, "draft"))
            with open(draft, "rb") as contents:
                shutil.copyfileobj(contents, stream)
        return
    with ExitStack() as pending:
        try:
            draft = pending.enter_context(_draft_of(os.path.realpath(path)))
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None
        yield draft
        # Network file systems report a full disk only now.
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        if group := _group.get():
            group.push(pending.pop_all())


@contextmanager
def writing(path: str | os.PathLike[str], mode: str, **options: Any) -> Iterator[IO[Any]]:
    """`open` for writing, by way of `replacing`."""
    try:
        with replacing(path) as draft, open(draft, mode, **options) as file:
            yield file
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise


@contextmanager
def together() -> Iterator[None]:
    """Replace no file until all that the block saves are written. Also a decorator."""
    with ExitStack() as group:
        token = _group.set(_group.get() or group)
        try:
            yield
        finally:
            _group.reset(token)


@contextmanager
def _draft_of(target: str) -> Iterator[str]:
    folder, exists = os.path.dirname(target), os.path.exists(target)
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    beside = not exists or os.access(folder, os.W_OK)
    if not beside:
        folder = tempfile.gettempdir()
    _remove_abandoned_drafts(folder)
    draft = os.path.join(folder, _PREFIX + os.urandom(8).hex() + _SUFFIX)
    # The umask decides for a new file; a private one must not be readable even as a draft.
    os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if exists else 0o666))
    try:
        yield draft
        if not (beside and _rename(draft, target)):
            warnings.warn(f"{target} cannot be replaced, so it is written in place", stacklevel=1)
            _overwrite(target, draft)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _rename(draft: str, target: str) -> bool:
    """False for a file that can be written but not replaced, such as one mounted by itself."""
    with suppress(FileNotFoundError):
        _copy_permissions(target, draft)
    for seconds in _SECONDS_BEFORE_EACH_TRY:
        time.sleep(seconds)
        try:
            os.replace(draft, target)
            return True
        except OSError as error:
            if error.errno in (errno.EBUSY, errno.EPERM):
                break
            if error.errno != errno.EACCES:
                raise
    return False


def _copy_permissions(source: str, destination: str) -> None:
    status = os.stat(source)
    if hasattr(os, "chown"):
        # Anyone may keep a group of theirs, but only root another's ownership.
        for owner in (-1, status.st_uid):
            with suppress(OSError):
                os.chown(destination, owner, status.st_gid)
    # Some file systems have no permissions to set. `copystat` also brings access control lists.
    with suppress(OSError):
        shutil.copystat(source, destination)
    with suppress(OSError):
        os.chmod(destination, stat.S_IMODE(status.st_mode))
        os.utime(destination)


def _overwrite(target: str, draft: str) -> None:
    is_new = not os.path.exists(target)
    try:
        with open(draft, "rb") as source, open(target, "wb" if is_new else "r+b") as file:
            shutil.copyfileobj(source, file)
            file.truncate()
    except BaseException:
        if is_new:
            with suppress(OSError):
                os.remove(target)
        raise


@functools.lru_cache(maxsize=1024)
def _remove_abandoned_drafts(folder: str) -> None:
    """What killed processes left. Once for each folder, since it may hold a million files."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(_PREFIX) and entry.name.endswith(_SUFFIX):
                with suppress(OSError):
                    if time.time() - entry.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                        os.remove(entry)
