"""Run rattler-build, conda-build or boa on one platform's variants of one device."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import boa, matrix, process, tools
from .environments import foreign_system, native_platform
from .errors import FeedstockError

NAMES = ("rattler-build", "conda-build", "boa")

# The default level takes minutes on the engine binary.
_ZSTD_LEVEL = 7
# The tests run on NVIDIA's stub driver, which solvers do not count as a driver. conda-forge has it
# from CUDA 12 on, and it installs only beside a driver that new.
_STUB_DRIVER = "12.9"


def check(tool: str, variant: matrix.Variant) -> None:
    """Refuse a variant that this tool cannot build on this machine."""
    if variant.platform != native_platform():
        if native_platform() != "linux-64":
            raise FeedstockError(f"{variant.platform} is built natively or on linux-64")
        if tool != "rattler-build":
            raise FeedstockError(f"only rattler-build cross-builds {variant.platform}, not {tool}")
    if tool == "boa" and variant.cuda != matrix.NO_CUDA:
        raise FeedstockError("boa cannot give the CUDA tests their stub driver; use rattler-build")


def run(
    tool: str,
    root: Path,
    variants: Sequence[matrix.Variant],
    work: Path,
    log: Path,
    on_tick: Callable[[], None],
) -> None:
    """Build into `work/channel` what is not there yet, and test it if this machine can."""
    platform, cuda = variants[0].platform, variants[0].cuda != matrix.NO_CUDA
    native = platform == native_platform()
    output = work / "channel"
    variant_files = matrix.variant_arguments(root, platform, variants, work)
    commands: list[process.Command]
    if tool == "rattler-build":
        env = tools.environ(Path(sys.prefix))
        commands = [
            [
                *("rattler-build", "build", "--recipe", str(root / "recipe"), *variant_files),
                *("--target-platform", platform, "--output-dir", str(output)),
                *("--test", "native" if native else "skip", "--log-style", "simple"),
                *("--package-format", f"conda:{_ZSTD_LEVEL}", "--skip-existing=local"),
            ]
        ]
    else:
        options: process.Command = [
            *(*variant_files, "--output-folder", str(output)),
            *("--zstd-compression-level", str(_ZSTD_LEVEL)),
        ]
        if tool == "conda-build":
            env = tools.environ(tools.ensure("smithy"))
            commands = [["conda-build", root / "recipe", "--skip-existing", *options]]
        else:
            prefix = tools.ensure("boa")
            env = tools.environ(prefix, CONDARC=str(boa.write_condarc(prefix, work)))
            outputs = matrix.render(root, platform, variants)
            missing = [o for o in outputs if not (output / o.file).exists()]
            commands = [
                ["conda-mambabuild", recipe, "--error-overlinking", *options]
                for recipe in boa.write_recipes(root, missing, work / "recipes")
            ]
    env |= {"FEEDSTOCK_ROOT": str(root), "NO_COLOR": "1"}
    if cuda:
        env["CONDA_OVERRIDE_CUDA"] = _STUB_DRIVER
    if not native and not platform.startswith("linux"):
        for name, version in foreign_system(platform).items():
            env[f"CONDA_OVERRIDE_{name.strip('_').upper()}"] = version
    for command in commands:
        if tool == "boa":
            boa.unpack_built(work)
        process.logged(command, log, env, cwd=work, on_tick=on_tick)
