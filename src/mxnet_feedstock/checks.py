"""`./feedstock test`: the project's own checks, beyond the tests that every build runs."""

import argparse
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from repack import wheels

from . import installs, paths, process, tools
from .errors import FeedstockError

_EXTENSION = "libmxnet-extension.so"
_SANITIZED_CHECKS = "values|gradient|add|overlap|blocked|bad"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(_SUITES)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{names} (default: all)")
    parser.add_argument(
        "--skip", action="append", default=[], choices=_SUITES, help="leave this suite out"
    )
    parser.add_argument("--pytest", default="", metavar="OPTIONS", help="as in --pytest='-k bump'")


def run(args: argparse.Namespace, root: Path) -> None:
    if unknown := [name for name in args.suites if name not in _SUITES]:
        raise FeedstockError(f"there is no suite {unknown[0]!r}; choose from {', '.join(_SUITES)}")
    for name in (name for name in args.suites or _SUITES if name not in args.skip):
        process.say(f"== {name}")
        _SUITES[name](root, shlex.split(args.pytest))


def _environ() -> dict[str, str]:
    return tools.environ(tools.ensure("command", "tests"), PYTHONDONTWRITEBYTECODE="1")


def _style(root: Path, options: list[str]) -> None:
    env = _environ()
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    native = subprocess.check_output([*listing, "*.c", "*.cc", "*.h"], cwd=root, env=env, text=True)
    for command in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
        process.shown(command, env, root)
    process.shown(["clang-format", "--dry-run", "--Werror"], env, root, native.splitlines())


def _feedstock(root: Path, options: list[str]) -> None:
    process.shown(["pytest", "tests/feedstock", *options], _environ(), root)


def _channel(root: Path, options: list[str]) -> None:
    installs.built_cpu_variants(root)
    process.shown(["pytest", "tests/channel", *options], _environ(), root)


def _kernels(root: Path, options: list[str]) -> None:
    """Our native code under AddressSanitizer and UBSan: the kernels alone, then in the engine."""
    variant = installs.built_cpu_variants(root)[0]
    prefix = installs.ours(root, variant, "kernels", tools.specs("kernels"))
    env = tools.environ(prefix, CXX="c++", MXNET_TEST_VARIANT=variant.name)
    log = process.new_log(paths.channel(root) / "logs" / "kernels.log")
    wheel = wheels.load(root / "recipe" / "wheels.toml")[variant.platform, variant.device]
    with tempfile.TemporaryDirectory() as scratch:
        out, tree = Path(scratch, "out"), Path(scratch, "wheel")
        wheels.unpack(wheels.fetch(wheel), tree)
        source = root / "native" / "extension"
        settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMXNET_WHEEL_DIR={tree}", "-DSANITIZE=ON"]
        process.logged(["cmake", "-G", "Ninja", "-S", source, "-B", out, *settings], log, env)
        process.logged(["cmake", "--build", out], log, env)
        ctest = ["ctest", "--test-dir", str(out), "--output-on-failure", "--no-tests=error"]
        process.shown(ctest, env, root)
        # The installed file is a hard link into the package cache.
        (prefix / "lib" / _EXTENSION).unlink()
        shutil.copy(out / _EXTENSION, prefix / "lib")
    # Python has neither library, and the sanitizer must find the one that throws exceptions.
    preload = " ".join(str(prefix / "lib" / name) for name in ("libasan.so", "libstdc++.so.6"))
    env |= {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1"}
    python, tests = [str(tools.python(prefix)), "-B", "-m"], root / "tests" / "package"
    process.shown([*python, "pytest", "extension", "linalg/test_failures.py"], env, tests)
    process.shown([*python, "operators", "-c", _SANITIZED_CHECKS], env, tests)


def _integration(root: Path, options: list[str]) -> None:
    variant = installs.built_cpu_variants(root)[0]
    prefix = installs.ours(root, variant, "integration", tools.specs("integration"))
    env = tools.environ(prefix, MXNET_TEST_WHEEL_PYTHON=str(installs.stock_wheel(root)))
    python = tools.python(prefix)
    log = process.new_log(paths.channel(root) / "logs" / "integration.log")
    process.logged([python, "-m", "pip", "install", *tools.TABLE["integration-pip"]], log, env)
    process.shown([python, "-B", "-m", "pytest", "tests/integration", *options], env, root)


_SUITES: dict[str, Callable[[Path, list[str]], None]] = {
    "style": _style,
    "feedstock": _feedstock,
    "channel": _channel,
    "kernels": _kernels,
    "integration": _integration,
}
