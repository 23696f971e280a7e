"""`CSVIter` and `LibSVMIter`, on our own readers."""

import ctypes
import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import mxnet.ndarray as nd
import numpy as np
from mxnet.base import _LIB, NDArrayHandle, check_call
from mxnet.context import cpu
from mxnet.io import DataBatch, MXDataIter

from .batches import Batcher, Cursor, Run
from .csv_table import CsvTable
from .errors import DataError
from .libsvm_table import LibSvmTable
from .sparse_rows import SparseRows

# Gives the array for a batch's number within a run.
Batches = Callable[[int], Any]


class TableIter(MXDataIter):  # type: ignore[misc]
    """An `MXDataIter` whose batches come from Python, so that it has no handle."""

    def __init__(
        self,
        batcher: Batcher,
        size: int,
        upload: Callable[[Run], tuple[Batches, Batches]],
        options: dict[str, Any],
    ) -> None:
        self._batcher, self._size, self._upload = batcher, size, upload
        self._run: Iterator[Any] = iter(())
        self._current: Any = None  # data, label, pad and index
        self._failure: Exception | None = None
        names = {key: options[key] for key in ("data_name", "label_name") if key in options}
        super().__init__(None, **names)

    def __del__(self) -> None:
        pass

    def reset(self) -> None:
        self._debug_at_begin = True
        finished = not (self.first_batch or self._failure) and self.getpad() > 0
        self._batcher.reset(after_last_batch=finished)
        self.first_batch: Any = None
        self._run, self._failure = iter(()), None

    def next(self) -> Any:
        repeats = self._debug_skip_load and not self._debug_at_begin
        if not (repeats or self.iter_next()):
            raise StopIteration
        data, label, pad, index = self._current
        return DataBatch([data], [label], pad, index)

    def iter_next(self) -> bool:
        if self.first_batch is not None:
            self.first_batch = None
            return True
        self._debug_at_begin = False
        batch = next(self._run, None) or self._start_run()
        self._current = batch or self._current
        return batch is not None

    def getdata(self) -> Any:
        return self._current[0]

    def getlabel(self) -> Any:
        return self._current[1]

    def getindex(self) -> Any:
        return self._current[3]

    def getpad(self) -> Any:
        return self._current[2]

    def _start_run(self) -> Any:
        # Going on after an error would end the pass early, as if the file were complete.
        if self._failure:
            raise self._failure
        try:
            run = self._batcher.next_run()
        except Exception as error:
            self._failure = error
            raise
        self._run = _batches(run, self._size, *self._upload(run)) if run else iter(())
        return next(self._run, None)


def _batches(run: Run, size: int, data: Batches, labels: Batches) -> Iterator[Any]:
    for at, numbers in enumerate(run.numbers.reshape(-1, size)):
        yield data(at), labels(at), run.pad, numbers.copy()


def csv(options: dict[str, Any]) -> TableIter:
    size, dtype = _batch_size(options), _dtype(options, "float32", "int32", "int64")
    shape, label_shape = _shape(options, "data_shape"), _shape(options, "label_shape", 1)
    part, parts = _part(options)
    labels = str(options.get("label_csv", "NULL"))
    data = CsvTable(_required(options, "data_csv"), math.prod(shape), dtype, alone=labels == "NULL")
    tables = [data]
    if labels != "NULL":
        tables.append(CsvTable(labels, math.prod(label_shape), dtype, like=data))
        data.require_same_rows(tables[1])
    elif data.label_place >= 0 and math.prod(label_shape) > 1:
        raise DataError("label_column gives one label for each row, so label_shape must be (1,)")

    def upload(run: Run) -> tuple[Batches, Batches]:
        rows, place = run.tables[0], data.label_place
        if place >= 0:
            rows, labels = np.delete(rows, place, axis=1), rows[:, [place]]
        else:
            labels = run.tables[1] if run.tables[1:] else np.zeros((len(rows), 1), dtype)
        row = label_shape if labels.shape[1] > 1 else ()
        return _dense(rows, (size, *shape)), _dense(labels, (size, *row))

    bounds = [data.row_count() * at // parts for at in (part, part + 1)] if parts > 1 else []
    cursors = [Cursor(table.name, functools.partial(table.blocks, *bounds)) for table in tables]
    _require_rows(cursors[0], part, parts)
    return TableIter(Batcher(cursors, size, _wraps(options)), size, upload, options)


def libsvm(options: dict[str, Any]) -> TableIter:
    size = _batch_size(options)
    _dtype(options, "float32")
    shape, label_shape = _shape(options, "data_shape"), _shape(options, "label_shape", 1)
    part, parts = _part(options)
    labels = str(options.get("label_libsvm", "NULL"))
    for holds, rule in (
        (len(shape) == len(label_shape) == 1, "data_shape and label_shape must have one axis"),
        ((labels == "NULL") == (label_shape == (1,)), "label_libsvm needs a label_shape above 1"),
        (_wraps(options), "round_batch=False is not supported"),
    ):
        if not holds:
            raise DataError(f"LibSVMIter: {rule}")
    table = LibSvmTable(_required(options, "data_libsvm"), shape[0])
    cursors = [Cursor(table.name, functools.partial(table.blocks, part, parts))]
    if labels != "NULL":
        # The labels' own bytes would divide at other rows.
        earlier = sum(len(rows) for other in range(part) for rows in table.blocks(other, parts))
        cursors.append(Cursor(labels, LibSvmTable(labels, label_shape[0]).blocks, earlier))

    def upload(run: Run) -> tuple[Batches, Batches]:
        data = _sparse(run.tables[0], size, shape[0])
        if run.tables[1:]:
            return data, _sparse(run.tables[1], size, label_shape[0])
        return data, _dense(run.tables[0].labels, (size,))

    _require_rows(cursors[0], part, parts)
    return TableIter(Batcher(cursors, size, True, whole=parts == 1), size, upload, options)


def _dense(rows: np.ndarray, batch_shape: tuple[int, ...]) -> Batches:
    """One copy serves a whole run; a view of it costs far less than an array for each batch."""
    run = nd.array(rows.reshape(-1, *batch_shape), cpu(), rows.dtype)

    def batch(at: int) -> Any:
        handle = NDArrayHandle()
        check_call(_LIB.MXNDArrayAt(run.handle, at, ctypes.byref(handle)))
        return nd.NDArray(handle, False)

    return batch


def _sparse(rows: SparseRows, size: int, columns: int) -> Batches:
    if not rows.values.size:
        return lambda _: nd.sparse.zeros("csr", (size, columns), cpu())
    definition = (rows.values, rows.indices, rows.starts)
    run = nd.sparse.csr_matrix(definition, (len(rows), columns), cpu(), np.float32)
    return lambda at: nd.slice(run, (at * size,), ((at + 1) * size,))


def _part(options: dict[str, Any]) -> tuple[int, int]:
    part, parts = _integer(options, "part_index", 0), _integer(options, "num_parts", 1)
    if not 0 <= part < parts:
        raise DataError("part_index must be from 0 to num_parts - 1")
    return part, parts


def _require_rows(cursor: Cursor, part: int, parts: int) -> None:
    if not cursor.ready():
        where = f" in part {part} of {parts}" if parts > 1 else ""
        raise DataError(f"{cursor.name} has no row of numbers{where}")


def _required(options: dict[str, Any], name: str) -> str:
    if name not in options:
        raise DataError(f"Required parameter {name} is missing")
    return str(options[name])


def _integer(options: dict[str, Any], name: str, default: int | None = None) -> int:
    text = _required(options, name) if default is None else str(options.get(name, default))
    if not re.fullmatch(r"\s*-?[0-9]+\s*", text):
        raise DataError(f"{name} must be an integer, not {text!r}")
    return int(text)


def _batch_size(options: dict[str, Any]) -> int:
    if (size := _integer(options, "batch_size")) < 1:
        raise DataError(f"batch_size must be positive, not {size}")
    return size


def _shape(options: dict[str, Any], name: str, default: int | None = None) -> tuple[int, ...]:
    if default is None:
        _required(options, name)
    given: Any = options.get(name, default)
    axes = re.findall(r"[^][(),\sL]+", given) if isinstance(given, str) else np.ravel(given)
    if not len(axes) or not all(re.fullmatch(r"0*[1-9][0-9]*", str(axis)) for axis in axes):
        raise DataError(f"{name} must be positive integers, not {given!r}")
    return tuple(map(int, axes))


def _dtype(options: dict[str, Any], *supported: str) -> str:
    given = options.get("dtype") or "float32"
    name = given if isinstance(given, str) else np.dtype(given).name
    if name not in supported:
        raise DataError(f"dtype {name} is not supported; use {' or '.join(supported)}")
    return name


def _wraps(options: dict[str, Any]) -> bool:
    text = str(options.get("round_batch", True)).strip().lower()
    if text not in ("true", "false", "1", "0"):
        raise DataError(f"round_batch must be True or False, not {text!r}")
    return text in ("true", "1")
