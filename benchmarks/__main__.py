"""Runs the suites, and writes results.md and performance.svg. Needs Linux."""

import argparse
import os
import platform
import re
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks import (
    batched,
    busy,
    everyday,
    inference,
    networks,
    overheads,
    reading,
    repackaging,
    tiny,
)
from benchmarks.contenders import Arena, BenchmarkError, Contender
from benchmarks.report import table
from benchmarks.setting import Setting

SUITES: dict[str, Callable[[Setting], Iterator[str]]] = {
    "headline": batched.headline,
    "sizes": batched.sizes,
    "processes": batched.processes,
    "operators": batched.other_operators,
    "likelihood": batched.likelihood,
    "single": overheads.single,
    "scaling": overheads.scaling,
    "wheel": repackaging.wheel,
    "import": repackaging.import_time,
    "everyday": everyday.everyday,
    "resized": everyday.resized,
    "other-operators": everyday.others,
    "networks": networks.networks,
    "other-networks": networks.others,
    "programs": networks.programs,
    "compiled": networks.compiled,
    "inference": inference.inference,
    "other-inference": inference.others,
    "serving": inference.serving,
    "tiny": tiny.tiny,
    "busy": busy.busy,
    "reading": reading.reading,
}
# "sizes" includes the cells of "headline".
DEFAULT_SUITES = [name for name in SUITES if name != "headline"]


def _python(text: str) -> str:
    found = shutil.which(text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a program")
    return os.path.abspath(found)


def _variant(text: str) -> tuple[str, str]:
    name, separator, python = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected NAME=PYTHON, not {text!r}")
    return name, _python(python)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--ours",
        action="append",
        required=True,
        type=_variant,
        metavar="NAME=PYTHON",
        help="a variant of our packages; the first is measured in most detail",
    )
    parser.add_argument("--earlier", type=_python, metavar="PYTHON", help="an earlier release")
    parser.add_argument("--wheel", required=True, type=_python, metavar="PYTHON")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    parser.add_argument("--only", action="extend", nargs="+", choices=SUITES)
    return parser.parse_args()


def _describe(setting: Setting) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = models[0] if models else platform.machine()
    versions = [[c.name, setting.arena.ask(c, "version")] for c in setting.everyone]
    rows = [["processor", processor], ["threads", setting.wheel.threads], *versions]
    return table("Setting", ["", ""], rows)


def main() -> None:
    arguments = _parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    # JAX has no setting for this, and always uses every processor that it may.
    threads = len(os.sched_getaffinity(0))
    ours = [Contender(name, python, "mxnet", threads) for name, python in arguments.ours]
    earlier = arguments.earlier and Contender("earlier", arguments.earlier, "mxnet", threads)
    wheel = Contender("wheel", arguments.wheel, "mxnet", threads)
    peers = [
        Contender(name, sys.executable, library, threads)
        for name, library in (("PyTorch", "torch"), ("JAX", "jax"), ("NumPy", "numpy"))
    ]
    # This process's BLAS threads would go on spinning after each check, beside a contender.
    with (
        threadpool_limits(1),
        TemporaryDirectory() as scratch,
        closing(Arena(Path(scratch))) as arena,
    ):
        setting = Setting(arena, ours, earlier, wheel, peers[0], peers)
        tables = ["# Benchmark results\n\n", _describe(setting)]
        print(tables[-1], end="", flush=True)
        for suite in arguments.only or DEFAULT_SUITES:
            for text in SUITES[suite](setting):
                print(text, end="", flush=True)
                tables.append(text)
            # After each suite, so that a failure keeps what came before it.
            (arguments.output / "results.md").write_text("".join(tables))
            setting.chart.draw(arguments.output / "performance.svg")


if __name__ == "__main__":
    # As with Ctrl-C, unwind and end the contenders: stopped, they would never notice our exit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted")
