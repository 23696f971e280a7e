"""The environments that tests and benchmarks compare: our packages, and the PyPI wheel."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from repack import wheels

from . import build, environments, matrix, paths, process, tools
from .environments import native_platform
from .errors import FeedstockError

# The newest that the unpatched wheel imports on.
WHEEL_PYTHON, _WHEEL_NUMPY = "python 3.11.*", "numpy==1.23.5"


def built_cpu_variants(root: Path) -> list[matrix.Variant]:
    """This platform's CPU variants, the default first, built if they are not up to date."""
    variants = matrix.select(matrix.variants_of(root, native_platform()), cuda=[matrix.NO_CUDA])
    build.build(root, variants)
    return variants


def ours(root: Path, variant: matrix.Variant, purpose: str, extra: Sequence[str] = ()) -> Path:
    """The prefix of a new environment installed from the built channel."""
    specs = [f"mxnet =={variant.version} {variant.name}_h*", *extra]
    return _install(paths.channel(root), variant, purpose, specs)


def earlier(channel: Path, variant: matrix.Variant, extra: Sequence[str]) -> Path:
    """The prefix of a new environment with this variant, in the version that the channel has."""
    return _install(channel.resolve(), variant, "earlier", [f"mxnet * {variant.name}_h*", *extra])


def require_packages(channel: Path) -> None:
    """Without this check, the solver would take conda-forge's `mxnet` instead."""
    folder = channel / native_platform()
    if not (folder / "repodata.json").is_file() or not any(folder.glob("mxnet-*-cpu_*")):
        raise FeedstockError(
            f"{channel} is not a channel with a CPU build of mxnet for {folder.name}; "
            "give the build_artifacts folder of an earlier `./feedstock build`"
        )


def _install(channel: Path, variant: matrix.Variant, purpose: str, specs: Sequence[str]) -> Path:
    folder = hashlib.sha256(bytes(channel)).hexdigest()[:8]
    prefix = tools.cache() / "installs" / folder / f"{purpose}-{variant.name}"
    process.say(f"installing {variant.name} in {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    environments.create(prefix, specs, channel)
    return prefix


def plain_venv(name: str, requirements: Path | Sequence[str]) -> Path:
    """The Python of a venv whose interpreter has no BLAS beside it to be loaded by mistake."""
    if isinstance(requirements, Path):
        lines = (line.partition("#")[0].strip() for line in requirements.read_text().splitlines())
        requirements = [line for line in lines if line]
    base = tools.python(tools.conda_environment("python", [WHEEL_PYTHON]))
    return tools.venv(name, base, requirements)


def stock_wheel(root: Path) -> Path:
    wheel = wheels.load(root / "recipe" / "wheels.toml")[native_platform(), "cpu"]
    return plain_venv("wheel", [f"{wheel.name}=={wheel.version}", _WHEEL_NUMPY])
