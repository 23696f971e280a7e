"""The layout of .rec and .idx files, as far as it takes to tell that they are whole.

A record is one or more parts: a magic word, a word with the part's kind and length, and the
contents, padded to a whole word. The contents never hold the magic word at a word boundary.
"""

import os
import struct
import warnings
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from . import cells
from .errors import DataError

MAGIC = struct.pack("<I", 0xCED7230A)
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_SEARCH_BYTES = 1 << 16


def damaged(path: str, offset: int) -> DataError:
    return DataError(
        f"{path} is truncated or damaged: there is no whole record at byte {offset} of "
        f"{os.path.getsize(path)}. Copy or pack it again"
    )


def records(path: str, offset: int = 0) -> Iterator[tuple[bytes, int]]:
    """Each record from `offset` on, and where it ends."""
    with open(path, "rb") as file:
        file.seek(offset)
        parts: list[bytes] = []
        while parts or file.peek():
            kind, length = _part_header(file)
            expected = (_MIDDLE, _LAST) if parts else (_WHOLE, _FIRST)
            if kind not in expected or len(padded := file.read(length + -length % 4)) % 4:
                raise damaged(path, offset)
            if len(padded) < length:
                raise damaged(path, offset)
            parts.append(padded[:length])
            if kind in (_WHOLE, _LAST):
                offset = file.tell()
                yield MAGIC.join(parts), offset
                parts = []


def check_ends(path: str) -> None:
    """Raise unless the file begins and ends as it should, without reading what is between."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        if not MAGIC.startswith(file.read(4)):
            raise DataError(f"{path} is not a RecordIO file; im2rec packs images into one")
        if size:
            file.seek(last := _last_part(file, size))
            kind, length = _part_header(file)
            if kind not in (_WHOLE, _LAST) or last + 8 + length + -length % 4 != size:
                raise damaged(path, last)


def read_index(path: str, key_type: Callable[[str], Any], rec: str) -> list[tuple[Any, int]]:
    """The keys and offsets in an .idx file, checked against the end of `rec` if that is a file."""
    entries, line = [], "\n"
    with open(path, encoding=cells.encoding_of(path), errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            try:
                key, offset = line.strip().split("\t" if "\t" in line else None)[:2]
                entries.append((key_type(key), int(offset)))
            except ValueError:
                if not cells.is_blank(line):
                    raise DataError(
                        f"{path}, line {number}: {cells.shown(line.strip())} is not a key and an "
                        "offset, so the file is truncated or damaged"
                    ) from None
    if os.path.isfile(rec):
        _check_offsets(path, rec, [offset for _, offset in entries], line.endswith("\n"))
    return entries


def _check_offsets(path: str, rec: str, offsets: list[int], last_line_ends: bool) -> None:
    size = os.path.getsize(rec)
    if not offsets:
        if size:
            raise DataError(f"{path} is empty, though {rec} is not")
        return
    # An offset that lost digits may happen to be that of an earlier record.
    if not last_line_ends and offsets[-1] in offsets[:-1]:
        raise DataError(f"{path} is truncated in its last line")
    for offset in (min(offsets), offsets[-1], max(offsets)):
        try:
            _, end = next(records(rec, offset))
        except (DataError, StopIteration, OSError):
            raise DataError(
                f"{path} lists a record at byte {offset} of {rec}, which has {size} bytes and no "
                "whole record there. One of them is truncated, or they do not belong together"
            ) from None
    if end < size:
        # Not an error, because people pick a subset by shortening the index.
        warnings.warn(f"{path} leaves out the end of {rec}, and may be truncated", stacklevel=2)


def _part_header(file: BinaryIO) -> tuple[int | None, int]:
    header = file.read(8)
    if len(header) < 8 or not header.startswith(MAGIC):
        return None, 0
    return divmod(int.from_bytes(header[4:], "little"), 1 << 29)


def _last_part(file: BinaryIO, size: int) -> int:
    for start in reversed(range(0, size, _SEARCH_BYTES)):
        file.seek(start)
        block = file.read(_SEARCH_BYTES)
        found = block.rfind(MAGIC)
        while found > 0 and found % 4:
            found = block.rfind(MAGIC, 0, found + 3)
        if found >= 0:
            return start + found
    return 0
