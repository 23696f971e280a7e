"""DataLoader's worker processes, which outlast a bad sample, an early exit and a lost worker."""

import contextlib
import multiprocessing
import multiprocessing.pool
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from .workers import worker_context

_SECONDS_BETWEEN_CHECKS = 0.2


def _start_worker(initializer: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    initializer(*arguments)


class WorkerPool(multiprocessing.pool.Pool):
    def __init__(self, count: int, initializer: Callable[..., None], *arguments: Any) -> None:
        self._recipe, self._unclaimed = (count, initializer, *arguments), list[Any]()
        super().__init__(count, _start_worker, self._recipe[1:], context=worker_context())
        self._first_workers = list(self._pool)  # type: ignore[attr-defined]

    def _exit_code(self) -> int | None:
        codes = (worker.exitcode for worker in self._first_workers)
        return next((code for code in codes if code is not None), None)

    def working(self) -> "WorkerPool":
        """This pool, or a new one if it has lost a worker."""
        if self._exit_code() is None:
            return self
        self.terminate()
        return WorkerPool(*self._recipe)

    def terminate(self) -> None:
        if self._exit_code() is None or sys.is_finalizing():  # by when it has ended anyway
            return super().terminate()
        # A killed worker may hold the lock of a queue, for which this would wait for ever.
        ending = threading.Thread(target=super().terminate, daemon=True)
        with contextlib.suppress(RuntimeError):  # no thread starts as Python exits
            ending.start()
            ending.join(_SECONDS_BETWEEN_CHECKS)
        for worker in list(self._pool):  # type: ignore[attr-defined]
            worker.kill()

    def abandon(self, results: Iterable[Any]) -> None:
        """A worker holds a batch's shared memory until someone claims it."""
        self._unclaimed.extend(results)

    def batch_of(self, result: Any, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        while not result.ready() and time.monotonic() < deadline:
            if (code := self._exit_code()) is not None:
                self.terminate()
                raise RuntimeError(
                    f"a DataLoader's worker ended with the code {code}, and its batch is lost. "
                    "The code -9 usually means that memory ran out"
                )
            result.wait(_SECONDS_BETWEEN_CHECKS)
        for unclaimed in [each for each in self._unclaimed if each.ready()]:
            with contextlib.suppress(Exception):
                self._unclaimed.remove(unclaimed)
                pickle.loads(unclaimed.get())
        return pickle.loads(result.get(0))
