"""One long-lived process for each contender, of which only one runs at any moment."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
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


class Arena:
    """Starts contenders when first asked, and compares them."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._processes: dict[Contender, subprocess.Popen[str]] = {}

    def close(self) -> None:
        for process in self._processes.values():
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
        paths = [str(self._scratch / f"input{i}.npy") for i in range(len(inputs))]
        for path, array in zip(paths, inputs, strict=True):
            np.save(path, array)
        return paths

    def compare(
        self, case: Case, contenders: list[Contender], rounds: int = 5, seconds: float = 0.025
    ) -> dict[str, float]:
        """Checks each contender's result, then returns its seconds for one call."""
        inputs = case.inputs()
        paths, expected = self.save(inputs), case.expected(inputs)
        output = str(self._scratch / "output.npy")
        for contender in contenders:
            self.ask(contender, "prepare", case.operator.split(",")[0], paths, output)
            result = np.load(output)
            expected = result if expected is None else expected
            if not _agrees(result, expected, case.dtype):
                raise BenchmarkError(f"{contender.name} gave a wrong result for {case}")
        medians: dict[str, list[float]] = {contender.name: [] for contender in contenders}
        for turn in range(rounds):
            first = turn % len(contenders)
            for contender in contenders[first:] + contenders[:first]:
                medians[contender.name].append(median(self.ask(contender, "time", seconds)))
        return {name: min(times) for name, times in medians.items()}


def _agrees(result: Array, expected: Array, dtype: str) -> bool:
    if result.shape != expected.shape or result.dtype != dtype:
        return False
    return bool(np.abs(result - expected).max() <= TOLERANCE[dtype] * np.abs(expected).max())
