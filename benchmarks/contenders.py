"""One long-lived process for each contender, of which only one runs at any moment."""

import json
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.cases import Array, Case

ROOT = Path(__file__).resolve().parents[1]
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
TOLERANCE = {"float32": 1e-3, "float64": 1e-10}


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Contender:
    name: str
    python: str
    library: str
    threads: int | None  # None leaves the library's default.
    stock_operators: bool = False

    def environment(self) -> dict[str, str]:
        ignored = (*THREAD_VARIABLES, "MXNET_BATCHED_LINALG", "PYTHONDONTWRITEBYTECODE")
        variables = {name: value for name, value in os.environ.items() if name not in ignored}
        if self.threads:
            variables |= dict.fromkeys(THREAD_VARIABLES, str(self.threads))
        if self.stock_operators:
            variables["MXNET_BATCHED_LINALG"] = "0"
        return variables | {"JAX_PLATFORMS": "cpu"}


# For each contender, "module:function" in `workloads`, and then that function's arguments.
Work = dict[Contender, tuple[object, ...]]


class Arena:
    """Starts contenders when first asked, and compares them."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._processes: dict[Contender, subprocess.Popen[str]] = {}

    def close(self) -> None:
        self.dismiss(list(self._processes))

    def dismiss(self, contenders: Iterable[Contender]) -> None:
        """Ends their processes. The next request starts a new one."""
        for contender in contenders:
            if process := self._processes.pop(contender, None):
                process.kill()
                process.communicate()

    def ask(self, contender: Contender, method: str, *arguments: object) -> Any:
        if contender not in self._processes:
            self._processes[contender] = subprocess.Popen(
                [contender.python, "-m", "benchmarks.worker", contender.library],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=ROOT,
                env=contender.environment(),
                text=True,
            )
        process = self._processes[contender]
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        print(json.dumps([method, arguments]), file=process.stdin, flush=True)
        answer = process.stdout.readline()
        if not answer:
            raise BenchmarkError(f"{contender.name} ({contender.python}) failed; see above")
        # Idle thread pools spin for up to 200 ms, which would slow the next contender.
        process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def save(self, inputs: list[Array]) -> list[str]:
        paths = [str(self.scratch / f"input{i}.npy") for i in range(len(inputs))]
        for path, array in zip(paths, inputs, strict=True):
            np.save(path, array)
        return paths

    def compare(
        self, case: Case, contenders: list[Contender], rounds: int = 5, seconds: float = 0.025
    ) -> dict[str, float]:
        """Checks each contender's result, then returns its seconds for one call."""
        inputs = case.inputs()
        paths, expected = self.save(inputs), case.expected(inputs)
        output = str(self.scratch / "output.npy")
        for contender in contenders:
            self.ask(contender, "prepare", case.operator.split(",")[0], paths, output)
            result = np.load(output)
            expected = result if expected is None else expected
            if not _agrees(result, expected, case.dtype):
                raise BenchmarkError(f"{contender.name} gave a wrong result for {case}")
        return self.race(contenders, rounds, seconds)

    def load(
        self, title: str, work: Mapping[Contender, tuple[object, ...]], is_random: bool = False
    ) -> None:
        """Prepares a workload, and checks each contender's results against the first one's."""
        output = str(self.scratch / "outputs.npz")
        expected: list[Array] = []
        agrees = _is_alike if is_random else partial(_agrees, dtype="float32")
        for contender, request in work.items():
            self.ask(contender, "load", output, *request)
            with np.load(output) as saved:
                # MXNet gives indices as floats, and scalars with one axis.
                results = [np.atleast_1d(x).astype("float32") for x in saved.values()]
            expected = expected or results
            if len(results) != len(expected) or not all(
                agrees(*pair) for pair in zip(results, expected, strict=True)
            ):
                first = next(iter(work)).name
                raise BenchmarkError(f"{contender.name} does not agree with {first} on {title}")

    def race(
        self, contenders: list[Contender], rounds: int = 5, seconds: float = 0.025
    ) -> dict[str, float]:
        """Each contender's seconds for the call that it has prepared."""
        turns = self.take_turns(contenders, rounds, seconds)
        return {name: min(map(median, calls)) for name, calls in turns.items()}

    def take_turns(
        self, contenders: list[Contender], rounds: int, seconds: float
    ) -> dict[str, list[list[float]]]:
        """The time of every call, by contender and round."""
        turns: dict[str, list[list[float]]] = {contender.name: [] for contender in contenders}
        for turn in range(rounds):
            first = turn % len(contenders)
            for contender in contenders[first:] + contenders[:first]:
                turns[contender.name].append(self.ask(contender, "time", seconds))
        return turns


def _is_alike(result: Array, expected: Array) -> bool:
    """Dropout changes every value, but keeps the norm and a part of the direction."""
    size, wanted = np.linalg.norm(result), np.linalg.norm(expected)
    if result.shape != expected.shape or not 0.9 * wanted < size < 1.1 * wanted:
        return False
    return bool(np.vdot(result, expected) > 0.1 * size * wanted)


def _agrees(result: Array, expected: Array, dtype: str) -> bool:
    if result.shape != expected.shape or result.dtype != dtype:
        return False
    return bool(np.abs(result - expected).max() <= TOLERANCE[dtype] * np.abs(expected).max())
