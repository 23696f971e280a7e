"""Make the tool environments on first use. Standard library only: the launcher needs it."""

import hashlib
import os
import shutil
import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from . import process

_HERE = Path(__file__).resolve().parent
TABLE = tomllib.loads((_HERE / "tools.toml").read_text(encoding="utf-8"))


def cache() -> Path:
    # Imported late: the launcher puts recipe/ on the path.
    from repack.wheels import cache_folder

    return cache_folder()


def ensure(*sets: str) -> Path:
    """The prefix of a conda environment that holds these sets of tools.toml."""
    return conda_environment("-".join(sets), specs(*sets))


def specs(*sets: str) -> list[str]:
    return [spec for name in sets for spec in TABLE["sets"][name]]


def conda_environment(name: str, wanted: Sequence[str], from_pip: Sequence[str] = ()) -> Path:
    def create(prefix: Path, log: Path) -> None:
        installer = venv("bootstrap", sys.executable, TABLE["bootstrap"])
        process.logged([installer, "-I", _HERE / "environments.py", prefix, *wanted], log)
        if from_pip:
            process.logged([python(prefix), "-I", "-m", "pip", "install", *from_pip], log)

    return _once(name, [*wanted, *from_pip], create)


def venv(name: str, base: str | Path, requirements: Sequence[str]) -> Path:
    """The Python of a plain venv that holds these pip requirements."""
    executable = "Scripts/python.exe" if os.name == "nt" else "bin/python"

    def create(prefix: Path, log: Path) -> None:
        process.logged([base, "-I", "-m", "venv", prefix], log)
        process.logged([prefix / executable, "-I", "-m", "pip", "install", *requirements], log)

    return _once(name, requirements, create) / executable


def python(prefix: Path) -> Path:
    return prefix / ("python.exe" if os.name == "nt" else "bin/python")


def environ(prefix: Path | None = None, **extra: str) -> dict[str, str]:
    """This process's environment with the prefix's programs first, and no foreign Python code."""
    folders = ["", "Library/bin", "Scripts"] if os.name == "nt" else ["bin"]
    first = [str(prefix / folder) for folder in folders] if prefix else []
    path = os.pathsep.join([*first, os.environ["PATH"]])
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    return {**inherited, "PATH": path, "PYTHONNOUSERSITE": "1", **extra}


def _once(name: str, contents: Sequence[str], create: Callable[[Path, Path], None]) -> Path:
    digest = hashlib.sha256(repr(sorted(contents)).encode()).hexdigest()[:8]
    prefix = cache() / "tools" / f"{name}-{digest}"
    # Environments cannot be renamed, so a marker tells a whole one from an interrupted one.
    complete = prefix / ".complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            process.say(f"setting up the {name} tools in {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            create(prefix, process.new_log(prefix.with_suffix(".log")))
            complete.touch()
    return prefix
