"""Show what this installation of MXNet runs on: python -m mxnet.info."""

import argparse
import os
import platform
import sys
from collections.abc import Callable

import numpy

from . import symbol
from ._conda import engine, features, gpu, selfcheck
from .context import cpu
from .libinfo import __version__
from .runtime import Features


def _blas_facts() -> dict[str, str]:
    if engine.blas() is None:
        return {"BLAS": "unknown (this engine does not use the BLAS bridge)"}
    return {
        "BLAS": f"{engine.blas()}",
        "BLAS version": engine.blas("version") or "not reported",
        "BLAS kernels": engine.blas("kernel") or "not reported",
        "BLAS threads": f"{engine.blas_threads() or 'not reported'}",
        "BLAS library": engine.blas("path") or "not reported",
    }


def _nccl() -> str:
    if Features().is_enabled("NCCL"):
        return f"yes, NCCL_LAUNCH_MODE={os.environ.get('NCCL_LAUNCH_MODE', '')}"
    if engine.nccl_available() is None:
        return "no"
    return f"no (to add it: {features.nccl_install_line()})"


def _gpu_facts() -> dict[str, str]:
    if not Features().is_enabled("CUDA"):
        return {"GPU architectures": "none (CPU build)"}
    described = engine.description()
    if described is None:
        return {"GPU architectures": "unknown"}
    try:
        found = "; ".join(
            f"{each}: {'supported' if gpu.has_code(each, described) else 'NOT SUPPORTED'}"
            for each in gpu.visible()
        )
    except gpu.DriverError as error:
        found = f"none ({error})"
    facts = {"GPU architectures": gpu.architectures(described), "GPUs": found or "none"}
    if obstacle := gpu.fusion_obstacle():
        facts["Operator fusion"] = f"cannot run: {obstacle}"
    return facts


def _codec_facts() -> dict[str, str]:
    shared = engine.codecs()
    return {
        f"{codec.upper()} library": shared.get(codec, "frozen in the engine")
        for codec in ("jpeg", "png", "tiff", "zlib")
    }


def facts() -> dict[str, str]:
    """What the command prints, by label. On a CUDA build this initialises CUDA."""
    return {
        "MXNet": __version__,
        "Variant": engine.variant() or "unknown (the engine is not from a libmxnet package)",
        "Engine": engine.path(),
        **_blas_facts(),
        "Batched operators": engine.linalg_path() or "stock",
        **_codec_facts(),
        "NCCL": _nccl(),
        **_gpu_facts(),
        "Python": platform.python_version(),
        "NumPy": numpy.__version__,
    }


def _operators() -> str:
    lines = [f"{each.treatment:<10}{name}" for name, each in engine.operators().items()]
    return "\n".join(lines) or f"none: the operators are {engine.linalg_path() or 'stock'}"


def fusion(model: Callable[..., object], *inputs: object) -> str:
    """Call a hybridized block, or a Module's `forward`, and give a line for each of its steps."""
    model(*inputs)
    return (
        engine.last_fusion() or "Not fused: fusion is off, or this was no inference on a Linux CPU"
    )


def _fusion_of_file(path: str, shapes: list[str]) -> str:
    graph = symbol.load(path)
    given = (text.rpartition("=") for text in shapes)
    sizes = {name or "data": tuple(map(int, text.split(","))) for name, _, text in given}
    return fusion(graph.simple_bind(cpu(), grad_req="null", **sizes).forward)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mxnet.info", description=__doc__)
    parser.add_argument(
        "--check",
        action="store_true",
        help="also compare the batched operators, a hybridized block, a convolution and an RNN "
        "with NumPy on the CPU and each GPU, and run an NCCL reduction; exit with 1 if one fails",
    )
    parser.add_argument(
        "--operators",
        action="store_true",
        help="list the CPU operators that are replaced, wrapped or checked, and nothing else",
    )
    parser.add_argument(
        "--fusion",
        nargs="+",
        metavar=("SYMBOL", "[INPUT=]SIZES"),
        help="list the steps of a model's inference, as in: net-symbol.json 1,3,224,224",
    )
    arguments = parser.parse_args()
    if arguments.fusion:
        try:
            print(_fusion_of_file(arguments.fusion[0], arguments.fusion[1:]).rstrip())
        except (RuntimeError, ValueError, OSError) as error:
            parser.error(str(error))
        return 0
    if arguments.operators:
        print(_operators())
        return 0
    for label, value in facts().items():
        print(f"{label + ':':<19}{value}")
    if not arguments.check:
        return 0
    print()
    return 0 if selfcheck.run() else 1


if __name__ == "__main__":
    sys.exit(main())
