"""Runs in one contender's Python, and answers requests that arrive as lines of JSON."""

import json
import os
import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.libraries import LIBRARIES, Call, Library, MXNet


def _resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


class Worker:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.calls: list[Call] = []

    def version(self) -> str:
        return self.library.version

    def prepare(self, operator: str, inputs: list[str], output: str) -> None:
        """Makes the first, untimed call, and saves its result to be checked."""
        self.calls = [self.library.bind(operator, [np.load(path) for path in inputs])]
        np.save(output, self.library.to_numpy(self.calls[0]()))

    def run(self, function: str, *arguments: object) -> Any:
        return resolve_name(f"benchmarks.workloads.{function}")(*arguments)

    def load(self, output: str | None, function: str, *arguments: object) -> None:
        """As `prepare`, for the call that a function of `workloads` returns."""
        self.calls = []  # Frees the last workload first.
        self.calls = [self.run(function, *arguments)]
        results = self.calls[0]()
        if output:
            np.savez(output, *map(self.library.to_numpy, results))

    def peak_bytes(self) -> int:
        return _resident_bytes("VmHWM")

    def time(self, seconds: float, call: int = 0) -> list[float]:
        """Times at least two calls, and more until `seconds` have passed."""
        function = self.calls[call]
        times: list[float] = []
        deadline = perf_counter() + seconds
        while len(times) < 2 or perf_counter() < deadline:
            start = perf_counter()
            function()
            times.append(perf_counter() - start)
        return times

    def prepare_repeated(self, operator: str, inputs: list[str], repeats: list[int]) -> list[int]:
        """Prepares a call on each repetition of the batch, with its output already in memory.

        Returns by how many bytes each call raises the process's peak memory.
        """
        self.calls = []
        growth = []
        for count in repeats:
            self.calls.append(self._bind_with_output(operator, inputs, count))
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before = _resident_bytes("VmRSS")
            self.calls[-1]()
            growth.append(max(0, _resident_bytes("VmHWM") - before))
        return growth

    def _bind_with_output(self, operator: str, inputs: list[str], repeats: int) -> Call:
        assert isinstance(self.library, MXNet)
        nd, function = self.library.mx.nd, self.library.operators()[operator]
        arrays = [nd.concat(*[nd.array(np.load(path))] * repeats, dim=0) for path in inputs]
        out = nd.ones_like(arrays[0])
        nd.waitall()
        return lambda: function(*arrays, out=out).wait_to_read()


def main() -> None:
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(LIBRARIES[sys.argv[1]]())
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
