"""Stream text files as pieces of whole lines, without their titles."""

import codecs
import io
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from . import cells, locations
from .errors import DataError, about_file

PIECE_BYTES = 1 << 20
_LINE_END = re.compile(rb"[\r\n]")


@dataclass(frozen=True)
class File:
    name: str
    path: str  # of its text in UTF-8
    size: int


@dataclass(frozen=True)
class Piece:
    file: File
    offset: int
    text: bytes  # every line ends in \n
    skipped_lines: int = 0  # between `offset` and `text`

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.decode(errors="replace").split("\n")[:-1])

    def error(self, line: int, problem: object) -> DataError:
        # Counted only now, because a shard starts in the middle of its file.
        with open(self.file.path, encoding="latin-1", newline="") as file:
            earlier = position = 0
            while position < self.offset and (text := file.readline()):
                position += len(text)
                earlier += 1
        number = earlier + self.skipped_lines + line + 1
        return DataError(f"{self.file.name}, line {number}: {problem}")


class Source:
    """The files of one table."""

    def __init__(self, uri: str, is_title: Callable[[str], bool]) -> None:
        self.name, self.options = locations.split_options(uri)
        self._is_title = is_title
        self._noticed: set[str] = set()
        self._copies: list[tempfile.TemporaryDirectory[str]] = []
        paths = [self._saved_input()] if self.name == "stdin" else locations.files(self.name)
        self._files = list(map(self._as_utf8, paths))

    def notice(self, kind: str, message: str) -> None:
        """Warn once, however many files and passes there are."""
        if kind not in self._noticed:
            self._noticed.add(kind)
            warnings.warn(message, stacklevel=2)

    def pieces(self, part: int = 0, parts: int = 1) -> Iterator[Piece]:
        """Parts are equal shares of the bytes, and begin at the same lines as the engine's."""
        share = -(-sum(file.size for file in self._files) // parts)
        begin, end = share * part, share * (part + 1)
        for file in self._files:
            if begin < file.size and end > 0:
                with about_file(file.name):
                    yield from self._without_title(_read(file, begin, end))
            begin, end = begin - file.size, end - file.size

    def _new_copy(self) -> str:
        self._copies.append(tempfile.TemporaryDirectory())
        return os.path.join(self._copies[-1].name, "text")

    def _saved_input(self) -> str:
        """Each pass reads it again."""
        with open(path := self._new_copy(), "wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        return path

    def _as_utf8(self, name: str) -> File:
        path = name
        with about_file(name):
            if cells.encoding_of(name) == "utf-16":
                path = self._new_copy()
                with (
                    open(name, encoding="utf-16", errors="replace") as original,
                    open(path, "w", encoding="utf-8") as copy,
                ):
                    shutil.copyfileobj(original, copy)
            return File(name, path, os.path.getsize(path))

    def _without_title(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            yield self._after_title(piece) if piece.offset == 0 else piece

    def _after_title(self, piece: Piece) -> Piece:
        text, titles, skipped, length = io.BytesIO(piece.text), [], 0, 0
        for number, raw in enumerate(text, 1):
            line = raw.decode(errors="replace").strip()
            if not cells.is_blank(line):
                if "\0" in line or not self._is_title(line):
                    break
                titles.append(line)
                skipped, length = number, text.tell()
        if titles:
            self.notice("title", title_notice(piece.file.name, titles))
        return replace(piece, text=piece.text[length:], skipped_lines=skipped)


def title_notice(name: str, titles: list[str]) -> str:
    rows = "1 row" if len(titles) == 1 else f"{len(titles)} rows"
    return f"{name}: skipped {rows} of title or header, from {cells.shown(titles[0])}"


def _read(file: File, begin: int, end: int) -> Iterator[Piece]:
    with open(file.path, "rb") as stream:
        begin, end = (_next_row(stream, min(at, file.size)) for at in (begin, end))
        stream.seek(begin)
        while (offset := stream.tell()) < end:
            text = stream.read(min(PIECE_BYTES, end - offset))
            if not text:
                raise DataError(f"{file.name} became shorter while it was being read")
            if stream.tell() < end:
                text += _rest_of_line(stream)
            if offset == 0:
                text = text.removeprefix(codecs.BOM_UTF8)
            if b"\r" in text:
                text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield Piece(file, offset, text if text.endswith(b"\n") else text + b"\n")


def _next_row(stream: io.BufferedReader, position: int) -> int:
    if position <= 0:
        return 0
    stream.seek(position)
    _rest_of_line(stream)
    return stream.tell()


def _rest_of_line(stream: io.BufferedReader) -> bytes:
    """`readline`, for lines that may also end in a lone carriage return."""
    parts = []
    while ahead := stream.peek():
        end = _LINE_END.search(ahead)
        parts.append(stream.read(end.end() if end else len(ahead)))
        if end:
            if end[0] == b"\r" and stream.peek().startswith(b"\n"):
                parts.append(stream.read(1))
            break
    return b"".join(parts)
