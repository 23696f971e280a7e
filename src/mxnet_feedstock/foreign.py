"""Test another platform's packages from Linux: under Wine, qemu or our Mach-O loader."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import rattler.package_streaming

from . import environments, process, tools
from .matrix import Output, Variant

# Each platform's emulator, and the Debian packages that provide it.
_EMULATORS = {"win-64": ("wine", "wine wine64"), "linux-aarch64": ("qemu-aarch64", "qemu-user")}
_NOT_TESTED = "not tested"


def can_now_test(platform: str, verified: str) -> bool:
    """Whether the emulator that an earlier build lacked has been installed since."""
    return verified.startswith(_NOT_TESTED) and bool(shutil.which(_EMULATORS[platform][0]))


def verify(
    root: Path, variant: Variant, package: Output, channel: Path, wheel: Path, log: Path
) -> str:
    """Install the package and test it as far as this machine can; say how that was."""
    emulator, debian = _EMULATORS.get(variant.platform, (None, None))
    if emulator and not shutil.which(emulator):
        return f"{_NOT_TESTED}: needs {emulator} (apt-get install {debian})"

    prefix = channel.parent / variant.name
    tests = root / "tests" / "package"
    if not emulator:
        process.say(f"  testing {variant.name} under the Mach-O loader")
        _under_loader(root, variant, prefix, channel, wheel, log)
        return "emulated (Mach-O loader)"

    process.say(f"  testing {variant.name} under {emulator}")
    # The recipe's first test is the one on the newest Python.
    requirements = package.recipe["tests"][0]["requirements"]["run"]
    exact = f"mxnet =={package.version} {package.build_string}"
    environments.create(prefix, [exact, *requirements], channel, variant.platform)
    shutil.copytree(tests, prefix / "tests")
    (_under_wine if emulator == "wine" else _under_qemu)(prefix, log)
    return f"emulated ({emulator})"


def _under_loader(
    root: Path, variant: Variant, mac: Path, channel: Path, wheel: Path, log: Path
) -> None:
    """Linux's Python runs the package's own. Installing macOS's would need Apple's codesign."""
    libraries = [
        f"libmxnet =={variant.version} {variant.device}_*",
        f"libmxnet-blas =={variant.version} {variant.blas}_*",
    ]
    environments.create(mac, libraries, channel, variant.platform)
    linux = mac.with_name(f"{mac.name}-linux")
    environments.create(linux, tools.specs("loader"))
    (package,) = channel.glob("noarch/py-mxnet-base-*.conda")
    rattler.package_streaming.extract(package, mac / "package")
    site_packages = next(linux.glob("lib/python3.*/site-packages"))
    shutil.copytree(mac / "package" / "site-packages", site_packages, dirs_exist_ok=True)
    shutil.copytree(mac / "share" / "mxnet", linux / "share" / "mxnet")
    env = tools.environ(
        linux,
        MXNET_LIBRARY_PATH=str(linux / "lib" / "libmxnet.dylib"),
        MXNET_TEST_EMULATED="1",
        MXNET_TEST_PREFIX=str(mac),
        MXNET_TEST_VARIANT=variant.name,
        MXNET_TEST_WHEEL=str(wheel),
    )
    process.logged(["python", "-B", root / "tests" / "macho" / "load.py", mac, linux], log, env)
    tests = shutil.copytree(root / "tests" / "package", linux / "tests")
    # These ask how the system has loaded the libraries, or what conda has installed.
    others = [f"--ignore={tests / name}" for name in ("blas/test_loading.py", "runtime")]
    process.logged(["pytest", "-n2", "--dist=worksteal", tests, *others], log, env, cwd=tests)


def _under_qemu(prefix: Path, log: Path) -> None:
    sysroot = tools.conda_environment("sysroot", ["sysroot_linux-aarch64 2.28.*"])
    python = (prefix / "bin" / "python").resolve()
    binary = python.rename(python.with_suffix(".aarch64"))
    # With qemu 7.2's default CPU, OpenBLAS's float32 Cholesky is wrong.
    qemu = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", str(next(sysroot.glob("*/sysroot")))]
    # A script in Python's place lets the tests start subprocesses without binfmt_misc.
    python.write_text(
        f'#!/bin/sh\nexec {shlex.join(qemu)} -0 "$0" {shlex.quote(str(binary))} "$@"\n'
    )
    python.chmod(0o755)
    env = tools.environ(MXNET_TEST_EMULATED="1")
    process.logged([python, "tests/run.py"], log, env, cwd=prefix)


def _under_wine(prefix: Path, log: Path) -> None:
    # Windows would merge these two folders; on Linux, packages land in both.
    if (stray := prefix / "lib").exists():
        shutil.copytree(stray, prefix / "Lib", dirs_exist_ok=True, copy_function=os.replace)
        shutil.rmtree(stray)
    env = tools.environ(
        WINEPREFIX=str(prefix.parent / "wine"),
        WINEDEBUG="-all",
        # No offer to download Mono and Gecko; Microsoft's C runtime, since Wine 8's lacks functions
        # that NumPy calls; and no WMI, whose gaps abort Python's platform module.
        WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b;wbemprox=",
        # Wine looks only on PATH for the DLL that MKL's OpenMP library forwards to.
        WINEPATH=f"Z:{prefix / 'Library' / 'bin'}",
        MXNET_TEST_EMULATED="1",
    )
    try:
        process.logged(["wine", "winecfg", "-v", "win10"], log, env)
        # Under Wine, Python cannot start with a file as its output.
        command = ["bash", "-o", "pipefail", "-c", "wine python.exe tests/run.py 2>&1 | cat"]
        process.logged(command, log, env, cwd=prefix)
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)
