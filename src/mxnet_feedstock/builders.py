"""Run rattler-build, conda-build or boa on one platform's variants of one device."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import boa, matrix, process, tools
from .environments import foreign_system, native_platform

NAMES = ("rattler-build", "conda-build", "boa")

# The default level takes minutes on the engine binary.
_ZSTD_LEVEL = 7
# The tests run on NVIDIA's stub driver, which solvers do not count as a driver. conda-forge has it
# from CUDA 12 on, and it installs only beside a driver that new.
_STUB_DRIVER = "12.9"


def run(
    tool: str,
    root: Path,
    variants: Sequence[matrix.Variant],
    work: Path,
    log: Path,
    on_tick: Callable[[], None],
) -> None:
    """Build into `work/channel` what is not there yet, and test it if this machine can."""
    platform, cuda = variants[0].platform, variants[0].cuda
    native = platform == native_platform()
    output = work / "channel"
    variant_files = matrix.variant_arguments(root, platform, variants, work)
    command: list[str | Path]
    if tool == "rattler-build":
        prefix = Path(sys.prefix)
        command = [
            *("rattler-build", "build", "--recipe", root / "recipe", *variant_files),
            *("--target-platform", platform, "--output-dir", output, "--skip-existing=local"),
            *("--test", "native" if native else "skip", "--log-style", "simple"),
            *("--package-format", f"conda:{_ZSTD_LEVEL}"),
        ]
    elif tool == "conda-build":
        prefix = tools.ensure("smithy")
        command = [
            *("conda-build", root / "recipe", *variant_files, "--output-folder", output),
            *("--skip-existing", "--zstd-compression-level", str(_ZSTD_LEVEL)),
        ]
    else:
        prefix = tools.ensure("boa")
        outputs = matrix.render(root, platform, variants)
        missing = [o for o in outputs if not (output / o.file).exists()]
        command = [
            *("conda-mambabuild", *boa.write_recipes(root, missing, work / "recipes")),
            *("--output-folder", output, "--croot", work / "croot", "--error-overlinking"),
            *("--override-channels", "-c", output.as_uri(), "-c", "conda-forge"),
            *("--zstd-compression-level", str(_ZSTD_LEVEL), *variant_files),
        ]
    env = tools.environ(prefix, FEEDSTOCK_ROOT=str(root), NO_COLOR="1")
    if cuda != matrix.NO_CUDA:
        env["CONDA_OVERRIDE_CUDA"] = _STUB_DRIVER
    if not platform.startswith("linux") and not native:
        for name, version in foreign_system(platform).items():
            env[f"CONDA_OVERRIDE_{name.strip('_').upper()}"] = version
    process.logged(command, log, env, cwd=work, on_tick=on_tick)
