"""Where the libmxnet package is installed. Nothing here depends on an activated environment."""

import os
import sys

_WINDOWS = os.name == "nt"
_ENGINE = {"win32": "libmxnet.dll", "darwin": "libmxnet.dylib"}.get(sys.platform, "libmxnet.so")


def bundle() -> str | None:
    """The folder of a program that PyInstaller has frozen."""
    return getattr(sys, "_MEIPASS", None)


def bundled_engine() -> str:
    """A frozen program takes no engine from the machine that it happens to run on."""
    path = os.path.join(bundle() or "", _ENGINE)
    if not os.path.isfile(path):
        raise RuntimeError(
            f"This frozen program lacks MXNet's engine, {path}. Freeze it again, with PyInstaller "
            "run by the Python of the conda environment that has MXNet."
        )
    return path


def _roots() -> list[str]:
    # Links stay unresolved: conda may link each file to its package cache.
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if os.path.isdir(os.path.join(package, "share", "mxnet")):  # our wheel holds it all
        return [package]
    above_site_packages = ("..", "..") if _WINDOWS else ("..", "..", "..")
    own = os.path.normpath(os.path.join(os.path.dirname(package), *above_site_packages))
    # base_prefix is the environment under a venv that holds its own copy of this package.
    prefixes = dict.fromkeys([own, os.path.normpath(sys.base_prefix)])
    return [os.path.join(prefix, "Library") if _WINDOWS else prefix for prefix in prefixes]


def library_folders() -> list[str]:
    """The folders that may hold the engine, best first."""
    return [os.path.join(root, "bin" if _WINDOWS else "lib") for root in _roots()]


def include_folder() -> str | None:
    """The folder to pass to a compiler's -I, if the headers are installed."""
    for root in _roots():
        # Unlike include/, this has the third-party headers that the C++ ones need.
        folder = os.path.join(root, "share", "mxnet", "include", "")
        if os.path.isdir(folder):
            return folder
    return None
