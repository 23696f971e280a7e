"""`./feedstock bench`: measure the built packages beside the PyPI wheel and other libraries."""

import argparse
from pathlib import Path

from . import installs, paths, process, tools


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", metavar="SUITE", help="default: every suite")
    parser.add_argument("--output", type=Path, help="default: build_artifacts/benchmarks")


def run(args: argparse.Namespace, root: Path) -> None:
    ours = []
    for variant in installs.built_cpu_variants(root):
        prefix = installs.ours(root, variant, "bench", [installs.WHEEL_PYTHON])
        ours.append(f"--ours={variant.blas}={tools.python(prefix)}")
    peers = installs.plain_venv("peers", root / "benchmarks" / "requirements.txt")
    output = (args.output or paths.channel(root) / "benchmarks").resolve()
    process.shown(
        [
            *(str(peers), "-B", "-m", "benchmarks", *ours),
            *(f"--wheel={installs.stock_wheel(root)}", f"--output={output}"),
            *(["--only", *args.only] if args.only else []),
        ],
        tools.environ(),
        root,
    )
