"""The files that the engine's ways of naming them stand for."""

import errno
import os
import re

from .errors import FileError, about_file


def is_local(uri: str) -> bool:
    """False for what only the engine can open: other protocols, and its names for streams."""
    return uri not in ("stdin", "stdout") and not re.match(r"(?!file:)\w\w+://", uri)


def local_path(uri: str) -> str:
    return re.sub(r"^file://[^/]*", "", uri)


def split_options(uri: str) -> tuple[str, dict[str, str]]:
    """Separate `paths?key=value&key=value#cache`. The cache is of no use here."""
    if os.path.exists(uri):
        return uri, {}
    paths, _, query = uri.partition("#")[0].partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return paths, {key: value for key, _, value in pairs}


def files(paths: str) -> list[str]:
    """Expand files, folders and regular expressions, with semicolons between them."""
    names = [paths] if os.path.exists(paths) else filter(None, paths.split(";"))
    return [file for name in names for file in _expand(local_path(name))]


def _expand(path: str) -> list[str]:
    if os.path.isfile(path):
        return [path]
    with about_file(path):
        if os.path.isdir(path):
            return _files_in(path)
        folder, pattern = os.path.split(path)
        candidates = _files_in(folder or os.curdir)
    try:
        matches = [file for file in candidates if re.fullmatch(pattern, os.path.basename(file))]
    except re.error:
        matches = []
    if not matches:
        code = errno.ESPIPE if os.path.exists(path) else errno.ENOENT
        raise FileError(code, os.strerror(code), path)
    return matches


def _files_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.path for entry in entries if entry.is_file())
