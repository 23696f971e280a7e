"""Read .lst files: on each line an index, one or more labels, and an image's path."""

import locale
import os
import re
import unicodedata
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

from . import cells
from .cells import CellError
from .errors import DataError
from .text import title_notice

_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


class Entry(NamedTuple):
    key: int
    labels: list[float]
    path: str


def read(
    path: str | os.PathLike[str],
    root: str | None = None,
    dtype: str = "float32",
    label_width: int | None = None,
    unique: bool = True,
) -> list[Entry]:
    """With a `label_width`, whatever follows the labels is ignored, and may be missing."""
    path = os.fspath(path)
    entries: list[Entry] = []
    seen: dict[int, Entry] = {}
    for number, line in _rows(path):
        try:
            entry = _entry(line, dtype, label_width)
            if unique and seen.setdefault(entry.key, entry) != entry:
                raise CellError(f"an earlier line has the index {entry.key} too")
        except CellError as problem:
            raise DataError(f"{path}, line {number}: {problem}") from None
        if "\\" in entry.path or not entry.path.isascii():
            entry = entry._replace(path=_as_spelled_here(entry.path, root or ""))
        entries.append(entry)
    if not entries:
        raise DataError(f"{path} lists no image")
    return entries


def _as_spelled_here(path: str, root: str) -> str:
    """A list may come from another system, or be in Windows' code page."""
    local = path.encode(errors="surrogateescape").decode(locale.getpreferredencoding(), "replace")
    slashed = path.replace("\\", "/")
    spellings = (path, local, *(unicodedata.normalize(form, slashed) for form in _FORMS))
    return next((name for name in spellings if os.path.exists(os.path.join(root, name))), path)


def _rows(path: str) -> Iterator[tuple[int, str]]:
    titles: list[str] | None = []
    with open(path, encoding=cells.encoding_of(path) or "utf-8", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if cells.is_blank(line):
                continue
            if titles is not None:
                if "\0" not in line and _is_title(line):
                    titles.append(line.strip())
                    continue
                if titles:
                    warnings.warn(title_notice(path, titles), stacklevel=3)
                titles = None
            yield number, line.rstrip("\n").lstrip(" ")


def _is_title(line: str) -> bool:
    return not any(map(cells.looks_numeric, [line.split()[0], *re.split("[\t;,]", line)]))


def _entry(line: str, dtype: str, label_width: int | None) -> Entry:
    # Without a tab, what follows the index is the delimiter.
    found = re.match(r'\s*"?[^\t;, ]*( *[\t;,]| )', line)
    delimiter = found[1][-1] if found and "\t" not in line.strip() else "\t"
    row = cells.split(line.strip(), delimiter)
    while row and not row[-1]:
        row.pop()
    if label_width:
        if delimiter == "\t" and any(" " in cell for cell in row[: 1 + label_width]):
            row = line.split()  # as the engine takes it
        if len(row) <= label_width:
            raise CellError(f"{cells.shown(line)} has fewer labels than label_width={label_width}")
        labels, image = row[1 : 1 + label_width], ""
    elif len(row) < 3:
        raise CellError(f"{cells.shown(line)} is not an index, a label and a path")
    else:
        count = len(row) - 2
        if delimiter == " ":  # which a path may hold too
            count = next((at for at in range(1, count) if not cells.is_number(row[at + 1])), count)
        labels, image = row[1 : 1 + count], " ".join(row[1 + count :])
    commas = any(
        "," in cell if delimiter == ";" else cells.proves_decimal_comma(cell) for cell in labels
    )
    return Entry(
        int(cells.number(row[0], "int64")),
        [cells.number(cell, dtype, "," if commas else ".") for cell in labels],
        image,
    )
