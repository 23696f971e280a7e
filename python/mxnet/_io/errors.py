"""Errors that callers can catch as MXNet's, as they always have, or as Python's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    MXNetError = RuntimeError
else:
    from ..base import MXNetError

__all__ = ["DataError", "FileError", "MXNetError", "about_file", "reason"]


class DataError(MXNetError, ValueError):
    """A file's contents, or the options for reading it, are wrong."""


class FileError(OSError, MXNetError):
    """A file cannot be opened, read or written."""


def reason(error: Exception) -> str:
    """The message without the engine's stack trace."""
    return str(error).strip().rpartition("\n")[2].removeprefix("MXNetError: ")


@contextmanager
def about_file(path: str) -> Iterator[None]:
    """Turn the system's errors into ones that name `path`."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(error.errno, error.strerror, path) from None
