"""A suite for the data iterators, beside the wheel's."""

import json
import subprocess
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.contenders import ROOT, BenchmarkError, Contender
from benchmarks.report import milliseconds, table, times
from benchmarks.setting import Setting

ROWS, COLUMNS, IMAGES, ROUNDS = 100_000, 32, 512, 3

Workload = tuple[str, dict[str, object]]


def reading(setting: Setting) -> Iterator[str]:
    # The variants differ only in their BLAS, which no reader calls.
    contenders = [setting.wheel, setting.ours[0]]
    with TemporaryDirectory() as scratch:
        workloads = _workloads(Path(scratch), setting.wheel)
        rows = [[title, *_compare(title, work, contenders)] for title, work in workloads.items()]
        kind, options = workloads["CSVIter, 6 digits"]
        (longer := Path(scratch, "longer.csv")).write_bytes(
            Path(str(options["data_csv"])).read_bytes() * 10
        )
        sizes = [options, options | {"data_csv": str(longer)}]
        memory = [
            [c.name, *(_ask(c, "read", kind, size)["peak"] >> 20 for size in sizes)]
            for c in contenders
        ]
    speeds = [f"{ours.name}: speed / wheel" for ours in contenders[1:]]
    yield table("One pass over a file (ms)", ["", *(c.name for c in contenders), *speeds], rows)
    header = ["", f"{ROWS:,} rows", f"{10 * ROWS:,} rows"]
    yield table("CSVIter's growth in peak memory (MiB)", header, memory)


def _workloads(folder: Path, packer: Contender) -> dict[str, Workload]:
    random = np.random.default_rng(0)
    values = random.standard_normal((ROWS, COLUMNS))

    def csv(name: str, numbers: np.ndarray, style: str, **options: object) -> Workload:
        np.savetxt(folder / name, numbers, style, ",")
        fixed = {"data_csv": str(folder / name), "data_shape": [COLUMNS], "batch_size": 128}
        return "CSVIter", fixed | options

    sparse = "1 " + " ".join(f"{7 * column}:%.6g" for column in range(COLUMNS))
    np.savetxt(folder / "sparse", values, sparse)
    for number in range(IMAGES):
        # Enlarged noise, which compresses about as a photograph does.
        noise = random.integers(0, 256, (64, 85, 3), dtype=np.uint8)
        image = import_module("PIL.Image").fromarray(noise)
        image.resize((341, 256)).save(folder / f"{number}.jpg", quality=90)
    _ask(packer, "pack", str(folder))
    libsvm = {"data_libsvm": str(folder / "sparse"), "data_shape": [7 * COLUMNS]}
    records = {"path_imgrec": str(folder / "images.rec"), "data_shape": [3, 224, 224]}
    return {
        "ImageRecordIter, JPEG": ("ImageRecordIter", records | {"batch_size": 32, "verbose": 0}),
        "CSVIter, 6 digits": csv("short", values, "%.6g"),
        "CSVIter, 19 digits": csv("long", values, "%.18e"),
        "CSVIter, bytes as float32": csv("bytes", values * 1e4 % 256, "%d"),
        "CSVIter, int32": csv("integers", values * 1e4, "%d", dtype="int32"),
        "LibSVMIter": ("LibSVMIter", libsvm | {"batch_size": 128}),
    }


def _compare(title: str, work: Workload, contenders: list[Contender]) -> list[str]:
    rounds = [[_ask(contender, "read", *work) for contender in contenders] for _ in range(ROUNDS)]
    for contender, answer in zip(contenders, rounds[0], strict=True):
        if not np.isclose(answer["checksum"], rounds[0][0]["checksum"], rtol=1e-4):
            raise BenchmarkError(f"{contender.name} gave a wrong result for {title}")
    best = [min(answer["seconds"] for answer in answers) for answers in zip(*rounds, strict=True)]
    return [*map(milliseconds, best), *(times(best[0] / seconds) for seconds in best[1:])]


def _ask(contender: Contender, *request: object) -> Any:
    command = [contender.python, "-m", "benchmarks.reader", json.dumps(request)]
    done = subprocess.run(command, stdout=subprocess.PIPE, cwd=ROOT, env=contender.environment())
    if done.returncode != 0:
        raise BenchmarkError(f"{contender.name} ({contender.python}) failed; see above")
    return json.loads(done.stdout)
