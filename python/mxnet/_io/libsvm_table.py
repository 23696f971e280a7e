"""Read LibSVM files as blocks of sparse rows, by the quickest parser that accepts each piece."""

import re
from collections.abc import Iterator

import numpy as np

from . import cells, native
from .cells import CellError
from .errors import DataError
from .sparse_rows import SparseRows, starts_of
from .text import Piece, Source

_PLAIN_LINE = re.compile(rf"{cells.DECIMAL}(?:[ \t]+[0-9]{{1,15}}:{cells.DECIMAL})*[ \t]*".encode())
_SEPARATING_COMMAS = re.compile(r",+(?=\s|$|[0-9]+:|qid:)")
_ENTRY = re.compile(rf"[0-9]+:{cells.DECIMAL}")


class LibSvmTable:
    def __init__(self, uri: str, columns: int) -> None:
        self._source = Source(uri, _is_title)
        self.name, options = self._source.name, self._source.options
        mode = options.get("indexing_mode", "0")
        if options.keys() - {"indexing_mode", "format"} or not re.fullmatch(r"-?[0-9]+", mode):
            raise DataError(f"{uri}: the only option is indexing_mode, which is 0, 1 or -1")
        self._columns, self._first = columns, int(int(mode) > 0)
        if int(mode) < 0:
            self._columns += 1
            self._first = int(all(rows.indices.all() for rows in self.blocks()))
            self._columns -= 1

    def blocks(self, part: int = 0, parts: int = 1) -> Iterator[SparseRows]:
        for piece in self._source.pieces(part, parts):
            parsed = native.parse_libsvm(piece.text) or _parse_plain(piece.text)
            yield (parsed and self._if_valid(parsed)) or self._entry_by_entry(piece)

    def _if_valid(self, rows: SparseRows) -> SparseRows | None:
        labels, values = (cells.narrowed(part, "float32") for part in (rows.labels, rows.values))
        indices = rows.indices - self._first
        if labels is None or values is None:
            return None
        if indices.size and not 0 <= indices.min() <= indices.max() < self._columns:
            return None
        in_order = np.ones(indices.size + 1, bool)
        in_order[1:-1] = indices[1:] > indices[:-1]
        in_order[rows.starts] = True
        return SparseRows(labels, rows.starts, indices, values) if in_order.all() else None

    def _entry_by_entry(self, piece: Piece) -> SparseRows:
        labels, rows = [], []
        for index, line in piece.lines():
            words, decimal_mark = _words(line)
            if not words:
                continue
            label, has_weight, weight = words[0].partition(":")
            try:
                labels.append(_number(label, "float32", decimal_mark, "in the label"))
                if has_weight:
                    _number(weight, "float32", decimal_mark, "in the label's weight")
                    notice = f"took {words[0]!r} for a label and its weight, which is not used"
                    self._source.notice("weight", f"{piece.file.name}: {notice}")
                rows.append(self._entries(words[1:], decimal_mark))
            except CellError as problem:
                raise piece.error(index, problem) from None
        return SparseRows(
            np.array(labels, np.float32),
            starts_of([len(row) for row in rows]),
            np.array([index for row in rows for index, _ in row], np.int64),
            np.array([value for row in rows for _, value in row], np.float32),
        )

    def _entries(self, words: list[str], decimal_mark: str) -> list[tuple[int, float]]:
        entries: dict[int, float] = {}
        for word in words:
            key, colon, value = word.partition(":")
            if key == "qid":
                continue
            if not colon:
                raise CellError(f"{cells.shown(word)} is not of the form index:value")
            place = f"in {cells.shown(word)}"
            index = int(_number(key, "int64", ".", place)) - self._first
            if not 0 <= index < self._columns:
                raise CellError(f"{place}, {self._out_of_range(index)}")
            if index in entries:
                raise CellError(f"{place}, the index is used for the second time")
            entries[index] = _number(value, "float32", decimal_mark, place)
        return sorted(entries.items())

    def _out_of_range(self, index: int) -> str:
        last = self._first + self._columns - 1
        problem = f"the index is not from {self._first} to {last}, as the shape asks"
        if index == self._columns and not self._first:
            return f"{problem}; if the file is one-based, add ?indexing_mode=1 to its name"
        return problem


def _number(cell: str, dtype: str, decimal_mark: str, place: str) -> float:
    try:
        return cells.number(cell, dtype, decimal_mark)
    except CellError as problem:
        raise CellError(f"{place}, {problem}") from None


def _words(line: str) -> tuple[list[str], str]:
    """A line's label and entries, and its decimal mark."""
    line = re.sub(r"\s*:\s*", ":", line.partition("#")[0].replace('"', "").rstrip("\x1a"))
    if ";" in line:
        return line.replace(";", " ").split(), "," if "," in line else "."
    words = _SEPARATING_COMMAS.sub(" ", line).split()
    values = (word.partition(":")[2] for word in words)
    return words, "," if any(map(cells.proves_decimal_comma, values)) else "."


def _is_title(line: str) -> bool:
    words, _ = _words(line)
    return not (words and cells.looks_numeric(words[0])) and not any(map(_ENTRY.fullmatch, words))


def _parse_plain(text: bytes) -> SparseRows | None:
    lines = list(filter(None, text.split(b"\n")))
    if not all(map(_PLAIN_LINE.fullmatch, lines)):
        return None
    starts = starts_of([line.count(b":") for line in lines])
    numbers = np.array(text.replace(b":", b" ").split(), np.float64)
    labels = 2 * starts[:-1] + np.arange(len(lines))
    entries = np.delete(numbers, labels)
    return SparseRows(numbers[labels], starts, entries[::2].astype(np.int64), entries[1::2])
