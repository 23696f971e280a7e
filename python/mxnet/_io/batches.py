"""Cut a stream of blocks into batches, padded at the end as the engine's iterators do."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import DataError
from .sparse_rows import SparseRows

Rows = Any  # an array or SparseRows


class Cursor:
    """A place in a table."""

    def __init__(self, name: str, blocks: Callable[[], Iterator[Rows]], skip: int = 0) -> None:
        self.name, self._open, self._skip = name, blocks, skip
        self.rewind()

    def rewind(self) -> None:
        self._blocks = _read_ahead(self._open())
        self._block: Rows = ()
        self._to_skip = self._skip

    def ready(self) -> int:
        """How many rows can be taken without a copy. 0 is the end."""
        while not len(self._block) and (block := next(self._blocks, None)) is not None:
            self._block = block[self._to_skip :]
            self._to_skip = max(0, self._to_skip - len(block))
        return len(self._block)

    def take(self, count: int) -> list[Rows]:
        parts = []
        while count and self.ready():
            parts.append(self._block[:count])
            self._block = self._block[count:]
            count -= len(parts[-1])
        return parts


@dataclass(frozen=True)
class Run:
    """The rows of one or more whole batches."""

    tables: list[Rows]  # the data, and the labels if they have a file
    numbers: np.ndarray
    pad: int = 0


class Batcher:
    def __init__(self, cursors: list[Cursor], size: int, wraps: bool, whole: bool = True) -> None:
        """`whole` is false for a shard, whose labels go on after its data."""
        self._cursors, self._size, self._wraps, self._whole = cursors, size, wraps, whole
        self._position = 0
        self._previous: Run | None = None
        self._padded = False

    def reset(self, after_last_batch: bool) -> None:
        """A pass that borrowed rows from the next lets that one start behind them."""
        if not (after_last_batch and self._padded and self._wraps):
            self._rewind()
        self._padded = False

    def next_run(self) -> Run | None:
        if self._padded:
            return None
        run = self._take(max(1, self._cursors[0].ready() // self._size) * self._size)
        if run and (missing := -len(run.numbers) % self._size):
            self._padded = True
            filler = self._first_rows(missing) if self._wraps else self._stale_rows(run, missing)
            tables = [_joined(pair) for pair in zip(run.tables, filler.tables, strict=True)]
            run = Run(tables, np.concatenate([run.numbers, filler.numbers]), missing)
        self._previous = run or self._previous
        return run

    def _rewind(self) -> None:
        self._position = 0
        for cursor in self._cursors:
            cursor.rewind()

    def _take(self, wanted: int) -> Run | None:
        data, *labels = self._cursors
        parts = [data.take(wanted)]
        count = sum(map(len, parts[0]))
        for cursor in labels:
            parts.append(cursor.take(count))
            if (found := sum(map(len, parts[1]))) < count:
                rows = self._position + found
                raise DataError(f"{cursor.name} ends after {rows} rows, before {data.name} does")
            if count < wanted and self._whole and cursor.ready():
                raise DataError(f"{cursor.name} has more rows than {data.name}")
        self._position += count
        numbers = np.arange(self._position - count, self._position, dtype=np.uint64)
        return Run(list(map(_joined, parts)), numbers) if count else None

    def _first_rows(self, count: int) -> Run:
        self._rewind()
        run = self._take(count)
        if not run or len(run.numbers) < count:
            raise DataError(
                f"{self._cursors[0].name} has only {self._position} rows, too few to fill a batch "
                f"of {self._size} by reading them twice; lower batch_size"
            )
        return run

    def _stale_rows(self, run: Run, count: int) -> Run:
        """What the batch before held in these places."""
        if self._previous:
            tables = [rows[-count:] for rows in self._previous.tables]
            return Run(tables, self._previous.numbers[-count:])
        zeros = [np.zeros((count, rows.shape[1]), rows.dtype) for rows in run.tables]
        return Run(zeros, np.zeros(count, np.uint64))


def _joined(parts: Any) -> Rows:
    if len(parts) == 1:
        return parts[0]
    return SparseRows.joined(parts) if isinstance(parts[0], SparseRows) else np.concatenate(parts)


def _read_ahead(blocks: Iterator[Rows]) -> Iterator[Rows]:
    """Parse the next block while the caller uses this one."""
    thread = ThreadPoolExecutor(1, "mxnet-table")
    try:
        coming = thread.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = thread.submit(next, blocks, None)
            yield block
    finally:
        thread.shutdown(wait=False)
