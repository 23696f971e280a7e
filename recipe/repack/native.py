"""Compile and install one of our CMake projects."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from .errors import RepackError
from .wheels import cache_folder


def compiler_cache() -> dict[str, str]:
    """Options that compile a file once for all of a platform's devices, and only after a change."""
    os.environ.update(
        CCACHE_DIR=str(cache_folder() / "ccache"),
        CCACHE_MAXSIZE="2G",
        # Each build has its own folder, and its own copy of the compiler and the sources.
        CCACHE_BASEDIR=str(Path.cwd().parent),
        CCACHE_NOHASHDIR="1",
        CCACHE_COMPILERCHECK="%compiler% --version",
        CCACHE_PCH_EXTSUM="1",
        CCACHE_SLOPPINESS="pch_defines,time_macros,include_file_ctime,include_file_mtime",
    )
    return {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}


def install(project: str, prefix: Path, platform: str, **options: str) -> None:
    destination = prefix / "Library" if platform.startswith("win") else prefix
    # The compilers' activation puts the sysroot and cross-compilation settings in CMAKE_ARGS.
    toolchain = shlex.split(os.environ.get("CMAKE_ARGS", ""), posix=os.name == "posix")
    cross_file = Path("native", "toolchains", f"{platform}.cmake").resolve()
    if (sys.platform == "linux" or project.endswith("/windows")) and cross_file.exists():
        toolchain += ["--toolchain", str(cross_file)]
        # zig compiles its own runtime on first use, which takes longer than the bridge.
        os.environ["ZIG_GLOBAL_CACHE_DIR"] = str(cache_folder() / "zig")
    if platform.startswith("linux"):
        # conda-forge's GCC adds its own folder to every rpath. Builders blank that out, but its
        # length would still make the file depend on where it was built.
        specs = Path("builtin.specs").resolve()
        compiler = os.environ.get("CC") or os.environ["CXX"]
        specs.write_bytes(subprocess.check_output([compiler, "-dumpspecs"]))
        os.environ["LDFLAGS"] += f" -specs={specs}"
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": destination.as_posix(),
        "CMAKE_PREFIX_PATH": destination.as_posix(),
        "CMAKE_INSTALL_LIBDIR": "lib",
        **options,
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    for action, arguments in {
        "configure": ["-G", "Ninja", "-S", f"native/{project}", "-B", "out", *toolchain, *defines],
        "compile": ["--build", "out", "--parallel", os.environ.get("CPU_COUNT", "1")],
        "install": ["--install", "out"],
    }.items():
        if subprocess.run(["cmake", *arguments]).returncode:
            raise RepackError(f"CMake could not {action} native/{project}")
