"""Read CSV files as blocks of rows.

Plain numbers go to the extension's parser. The rest goes cell by cell, and only that refuses any.
"""

import functools
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import cells, native
from .cells import CellError
from .errors import DataError
from .text import Piece, Source

_DELIMITERS = ",;\t| "
_OPTIONS = {"delimiter", "decimal", "label_column", "weight_column", "format"}
_FILLED_LINE = re.compile(
    rb"(?m)^[%b]*[^%b].*" % (cells.BLANKS.encode()[:-1], cells.BLANKS.encode())
)
# Each match is the end of the line before.
_BLANK_LINE = re.compile(rb"\n(?=([%b]*)\n)" % cells.BLANKS.encode()[:-1])
_MISSING = re.compile(r'[\s"]*(NA|#?N/A|<NA>|NULL|None|[?.-])?[\s"]*', re.IGNORECASE)


@dataclass
class _Dialect:
    delimiter: str
    decimal_mark: str | None  # None until a cell has one


class CsvTable:
    def __init__(
        self,
        uri: str,
        columns: int,
        dtype: str,
        like: "CsvTable | None" = None,
        alone: bool = False,
    ) -> None:
        """A single column shows no delimiter, so it takes that of the table it is `like`.

        A table that is `alone` has no file of labels, and keeps its own column of them.
        """
        self._source = Source(uri, self._is_title)
        self.name, options = self._source.name, self._source.options
        for unknown in sorted(options.keys() - _OPTIONS):
            raise DataError(f"{uri}: {unknown!r} is none of the options {sorted(_OPTIONS)}")
        if options.get("decimal", ".") not in (".", ","):
            raise DataError(f"{uri}: the decimal mark must be '.' or ','")
        self._dtype, self._like = dtype, like
        self._given_delimiter: str = options.get("delimiter", "").replace("\\t", "\t")[:1]
        self._given_mark = options.get("decimal")
        self._last_delimiter: str = ","
        try:
            label, weight = (int(options.get(f"{kind}_column", -1)) for kind in ("label", "weight"))
        except ValueError:
            raise DataError(f"{uri}: a column is given by its number, from 0") from None
        named = {at for at in (label, weight if dtype == "float32" else -1) if at >= 0}
        self._width = columns + len(named)
        if max(named, default=0) >= self._width:
            raise DataError(f"{uri}: rows of {self._width} cells have no column {max(named)}")
        self._dropped = sorted(named - {label} if alone else named)
        self._columns = self._width - len(self._dropped)
        # Among the columns of a block.
        self.label_place = label - sum(at < label for at in self._dropped) if alone else -1

    def blocks(self, first: int = 0, end: int = sys.maxsize) -> Iterator[np.ndarray]:
        """The rows from `first` to before `end`."""
        dialects: dict[str, _Dialect] = {}
        for piece in self._source.pieces():
            if not _FILLED_LINE.search(piece.text):
                continue
            if piece.file.name not in dialects:
                dialects = {piece.file.name: self._dialect_of(piece)}
            count = (
                piece.text.count(b"\n") - len(_BLANK_LINE.findall(b"\n" + piece.text))
                if first > 0
                else 0
            )
            if first <= 0 or count > first:
                dialect = dialects[piece.file.name]
                rows = self._quickly(piece.text, dialect)
                rows = self._cell_by_cell(piece, dialect) if rows is None else rows
                yield rows[max(first, 0) : end]
                count = len(rows)
            first, end = first - count, end - count
            if end <= 0:
                return

    def row_count(self) -> int:
        return self._outline[0]

    def require_same_rows(self, labels: "CsvTable") -> None:
        """Raise unless each row has one label, and nothing that is skipped could shift them."""
        (rows, gaps), (label_rows, label_gaps) = self._outline, labels._outline
        if rows != label_rows:
            raise DataError(
                f"{self.name} has {rows} rows of numbers, but {labels.name} has {label_rows}. "
                "Write nan for a missing value, and give no column a number for its name"
            )
        unmatched = {gap for gap, _ in Counter(gaps).items() ^ Counter(label_gaps).items()}
        if gaps and label_gaps and (first := min(unmatched, default=rows)) < rows:
            raise DataError(
                f"{self.name} and {labels.name} have empty rows in different places, the first "
                f"after row {first}. Write nan for a missing value, or remove the row from both"
            )

    @functools.cached_property
    def _outline(self) -> tuple[int, list[int]]:
        """The number of rows, and how many come before each line that may be one without values."""
        rows, gaps, blank = 0, [], []
        for piece in self._source.pieces():
            text, counted = b"\n" + piece.text, 0
            for line in _BLANK_LINE.finditer(text):
                rows += text.count(b"\n", counted, line.start())
                counted = line.end()
                if line[1].strip(b" \x1a"):
                    gaps.append(rows)
                elif self._width == 1:
                    blank.append(rows)
            rows += text.count(b"\n", counted) - 1
        return rows, gaps + [place for place in blank if place < rows]

    def _is_title(self, line: str) -> bool:
        separators = re.escape(self._given_delimiter or _DELIMITERS.strip(" "))
        row = re.split(f"[{separators}]", line)
        is_missing = all(map(_MISSING.fullmatch, row)) or all(map(_MISSING.fullmatch, line.split()))
        return not is_missing and not any(map(cells.looks_numeric, row))

    def _dialect_of(self, piece: Piece) -> _Dialect:
        first = next(_FILLED_LINE.finditer(piece.text))[0].decode(errors="replace")
        delimiter = self._last_delimiter = self._given_delimiter or self._delimiter_of(first)
        if self._given_mark or delimiter == ";":
            return _Dialect(delimiter, self._given_mark)
        # Elsewhere a comma may as well separate thousands, so it takes a cell that settles it.
        pattern = r'"([^"\n]*)"' if delimiter == "," else r"[-+.,\w]+"
        found = re.findall(pattern, piece.text.decode("latin-1")) if b"," in piece.text else []
        return _Dialect(delimiter, "," if any(map(cells.proves_decimal_comma, found)) else ".")

    def _delimiter_of(self, line: str) -> str:
        usual: str = self._like._last_delimiter if self._like and self._width == 1 else ","
        for delimiter in [usual, *(mark for mark in _DELIMITERS if mark in line)]:
            try:
                self._row(line, _Dialect(delimiter, None))
            except CellError:
                continue
            return delimiter
        # The line is wrong in any case. The likeliest delimiter gives the most helpful message.
        unquoted = re.sub(r'"[^"]*"', "", line).strip()
        likeliest = ";\t,| " if self._width > 1 else ";\t,|"
        return next((mark for mark in likeliest if mark in unquoted), ",")

    def _quickly(self, text: bytes, dialect: _Dialect) -> np.ndarray | None:
        if dialect.decimal_mark is None:
            marks = [mark for mark in ".," if mark.encode() in text]
            if len(marks) == 2:
                return None
            dialect.decimal_mark = marks[0] if marks else None
        if dialect.decimal_mark == ",":
            if b"." in text or dialect.delimiter == ",":
                return None
            text = text.replace(b",", b".")
        values = native.parse_csv(text, dialect.delimiter, self._width, self._dtype != "float32")
        if values is None:
            return None
        if self._dropped:
            return cells.narrowed(np.delete(values, self._dropped, axis=1), self._dtype)
        return cells.narrowed(values, self._dtype, text)

    def _cell_by_cell(self, piece: Piece, dialect: _Dialect) -> np.ndarray:
        rows = []
        for index, line in piece.lines():
            if cells.is_blank(line):
                if line.strip():
                    self._source.notice("empty", f"{piece.file.name}: skipped rows of empty cells")
                continue
            try:
                rows.append(self._row(line, dialect))
            except CellError as problem:
                raise piece.error(index, problem) from None
        return np.array(rows, self._dtype).reshape(-1, self._columns)

    def _row(self, line: str, dialect: _Dialect) -> list[int | float]:
        row = cells.split(line, dialect.delimiter)
        while len(row) > self._width and not row[-1]:
            row.pop()
        is_regular = len(row) == self._columns == self._width and dialect.decimal_mark == "."
        if values := is_regular and cells.plain_numbers(row, self._dtype):
            return values
        values = []
        for column, cell in enumerate(row):
            if column in self._dropped:
                continue
            if dialect.decimal_mark is None:
                dialect.decimal_mark = next((mark for mark in ".," if mark in cell), None)
            try:
                values.append(cells.number(cell, self._dtype, dialect.decimal_mark or "."))
            except CellError as problem:
                raise CellError(f"in column {column + 1}, {problem}") from None
        if len(row) != self._width:
            raise CellError(self._wrong_width(line, len(row), dialect))
        return values

    def _wrong_width(self, line: str, found: int, dialect: _Dialect) -> str:
        problem = f"{cells.shown(line)} has {found} cells, but the shape asks for {self._width}"
        if self._width == 1 and found == 2 and dialect.delimiter == ",":
            return f"{problem}; if that is a decimal comma, add ?delimiter=; to the file's name"
        return problem
