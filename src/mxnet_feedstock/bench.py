"""`./feedstock bench`: measure the built packages beside the PyPI wheel and other libraries."""

import argparse
from pathlib import Path

from . import installs, paths, process, tools


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", metavar="SUITE", help="default: every suite")
    parser.add_argument(
        "--earlier",
        type=Path,
        metavar="CHANNEL",
        help="a folder with an earlier release's packages, to measure as well",
    )
    parser.add_argument("--output", type=Path, help="default: build_artifacts/benchmarks")


def run(args: argparse.Namespace, root: Path) -> None:
    if args.earlier:
        installs.require_packages(args.earlier)
    variants = installs.built_cpu_variants(root)
    specs = [installs.WHEEL_PYTHON, "pillow", "pip"]
    pythons = {v.blas: tools.python(installs.ours(root, v, "bench", specs)) for v in variants}
    releases = [f"--ours={blas}={python}" for blas, python in pythons.items()]
    if args.earlier:
        prefix = installs.earlier(args.earlier, variants[0], specs)
        releases.append(f"--earlier={tools.python(prefix)}")
    peers = installs.plain_venv("peers", root / "benchmarks" / "requirements.txt")
    log = process.new_log(paths.channel(root) / "logs" / "bench.log")
    process.logged([pythons[variants[0].blas], "-I", "-m", "pip", "install", "onnx"], log)
    # What it depends on sends telemetry.
    process.logged([peers, "-I", "-m", "pip", "install", "--no-deps", "openvino"], log)
    output = (args.output or paths.channel(root) / "benchmarks").resolve()
    process.shown(
        [
            *(str(peers), "-B", "-m", "benchmarks", *releases),
            *(f"--wheel={installs.stock_wheel(root)}", f"--output={output}"),
            *(["--only", *args.only] if args.only else []),
        ],
        tools.environ(),
        root,
    )
