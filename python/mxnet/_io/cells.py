"""What counts as a number, a title and a row in a text file."""

import codecs
import csv
import math
import re
from decimal import Decimal, InvalidOperation

import numpy as np

BLANKS = " \t,;|\r\x1a\n"
DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"{DECIMAL}|[+-]?(?:nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_DECIMAL_COMMA = re.compile(DECIMAL.replace(r"\.", ","))
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[+-]?[0-9]{1,3}(?:[,.'\u2019\s][0-9]{2,3})+(?:[.,][0-9]+)?")
# From here on, a value rounds to infinity.
_FLOAT_LIMITS = {"float32": 2.0**128 - 2.0**103, "float64": math.inf}
_INTEGER_LIMITS = {"int32": 2**31, "int64": 2**63}


class CellError(Exception):
    """What is wrong in a line. The reader adds the file and the line's number."""


def encoding_of(path: str) -> str | None:
    """The encoding that a byte order mark announces."""
    with open(path, "rb") as file:
        start = file.read(3)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start == codecs.BOM_UTF8 else None


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells, without their quotes and the space around them."""
    if '"' not in line:
        cells = line.split(None if delimiter == " " else delimiter)
    else:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise CellError(f"{shown(line)} cannot be split into cells: {error}") from None
    return [cell.strip() for cell in cells]


def is_blank(line: str) -> bool:
    """A spreadsheet saves an empty row as its delimiters alone."""
    return not line.strip(BLANKS)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Also true of a date, an amount or a percentage, which are mistakes and not headings."""
    words = cell.replace('"', " ").split()
    if words and all(map(is_number, words)):
        return True
    return any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell))


def proves_decimal_comma(cell: str) -> bool:
    """True of 1,5 but not of 1,500, which may be a thousand and a half."""
    return "," in cell and bool(_DECIMAL_COMMA.fullmatch(cell)) and not _THOUSANDS.fullmatch(cell)


def number(cell: str, dtype: str, decimal_mark: str = ".") -> int | float:
    """The cell's value, if `dtype` can hold it."""
    text = cell.replace(",", ".") if decimal_mark == "," else cell
    if not is_number(text) or (decimal_mark == "," and "." in cell):
        raise CellError(_why_no_number(cell, decimal_mark))
    if dtype in _FLOAT_LIMITS:
        value = float(text)
        if abs(value) >= _FLOAT_LIMITS[dtype] and "inf" not in text.lower():
            raise CellError(f"{shown(cell)} is too large for {dtype}")
        return value
    try:
        exact = Decimal(text)
    except InvalidOperation:  # an exponent of twenty digits
        exact = Decimal("inf")
    if exact.is_nan() or exact != exact.to_integral_value():
        raise CellError(f"{shown(cell)} is not a whole number, which {dtype} needs")
    if not -_INTEGER_LIMITS[dtype] <= exact < _INTEGER_LIMITS[dtype]:
        raise CellError(f"{shown(cell)} is too large for {dtype}")
    return int(exact)


def plain_numbers(row: list[str], dtype: str) -> list[int | float] | None:
    """The values of ordinary cells, quickly, or None if `number` must decide about any of them."""
    if "".join(row).strip("0123456789+-.eE"):
        return None
    try:
        values: list[int | float] = list(map(float if dtype in _FLOAT_LIMITS else int, row))
    except ValueError:
        return None
    limit = _FLOAT_LIMITS.get(dtype) or _INTEGER_LIMITS[dtype]
    return values if max(map(abs, values)) < limit else None


def narrowed(values: np.ndarray, dtype: str, text: bytes = b"") -> np.ndarray | None:
    """Numbers parsed from `text` as `dtype`, or None if `number` must decide about any of them."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype, copy=False)
    if dtype in _FLOAT_LIMITS:
        # An infinity that is not spelled so is an overflow.
        infinite = np.count_nonzero(np.isinf(result))
        return None if infinite and infinite != text.lower().count(b"inf") else result
    if values.dtype.kind == "f" and values.size and not np.abs(values).max() < 2**53:
        return None
    return result if np.array_equal(result, values) else None


def _why_no_number(cell: str, decimal_mark: str) -> str:
    if not cell:
        return "the cell is empty; write nan or a number there"
    if "\0" in cell:
        return f"{shown(cell)} is not text; save the file as UTF-8"
    if is_number(cell) or _DECIMAL_COMMA.fullmatch(cell):
        return (
            f"{shown(cell)} is not a number where the decimal mark is {decimal_mark!r}; "
            "save the file with decimal points and no thousands separators"
        )
    if _GROUPED.fullmatch(cell):
        return f"{shown(cell)} is not a number; save the file without thousands separators"
    return f"{shown(cell)} is not a number"
