"""Install the engine of an unpacked wheel, with what C and C++ programs need to use it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from string import Template

from . import cuda, elf, macho, pe
from .errors import RepackError

TEMPLATES = Path(__file__).parent / "cmake"
# Other conda packages own include/dmlc and include/dlpack, so only share/ can hold the whole tree.
C_API_HEADER_FOLDERS = ("mxnet", "nnvm")


@dataclass(frozen=True)
class Format:
    """A system's binary format, and where the engine goes under its root."""

    root: str
    location: str
    check: Callable[[Path], None]
    relink: Callable[[Path], None]


FORMATS = {
    "linux": Format(".", "lib/libmxnet.so", elf.check, elf.relink),
    "osx": Format(".", "lib/libmxnet.dylib", macho.check, macho.relink),
    "win": Format("Library", "bin/libmxnet.dll", pe.check, pe.relink),
}


def format_of(platform: str) -> Format:
    return FORMATS[platform.partition("-")[0]]


def engine_in(tree: Path, platform: str) -> Path:
    engine = tree / "mxnet" / Path(format_of(platform).location).name
    if not engine.is_file():
        raise RepackError(f"the wheel has no mxnet/{engine.name}")
    return engine


def shared_codecs(tree: Path, platform: str) -> list[str]:
    """The names of the codecs that the relinked engine takes from their own packages."""
    if not platform.startswith("linux"):
        return []
    return [codec.name for codec in elf.Engine(engine_in(tree, platform)).codecs()]


def describe(tree: Path, platform: str, device: str) -> dict[str, object]:
    """Return the contents of engine.json."""
    engine = engine_in(tree, platform)
    code, ptx = ([], []) if device == "cpu" else cuda.architectures(engine)
    (wheel,) = distributions(path=[str(tree)])
    return {
        "version": wheel.version,
        "platform": platform,
        "device": device,
        "cuda_architectures": code,
        "cuda_ptx": ptx,
        "cudnn": None if device == "cpu" else cuda.cudnn_version(engine),
    }


def check(tree: Path, platform: str, device: str) -> None:
    """Raise RepackError unless the wheel's engine can be relinked. Needs no external tool."""
    format_of(platform).check(engine_in(tree, platform))
    describe(tree, platform, device)


def copy_headers(source: Path, destination: Path) -> None:
    shutil.copytree(
        source,
        destination,
        ignore=shutil.ignore_patterns("*.in"),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )


def install_cmake_config(folder: Path, values: dict[str, object]) -> None:
    class CMakeTemplate(Template):
        delimiter = "@"

    folder.mkdir(parents=True, exist_ok=True)
    for template in TEMPLATES.glob("*.cmake.in"):
        text = CMakeTemplate(template.read_text()).substitute(values)
        (folder / template.stem).write_text(text, newline="\n")


def install(tree: Path, prefix: Path, platform: str, device: str) -> None:
    """Install into `prefix`. The tree is only read."""
    check(tree, platform, device)
    system = format_of(platform)
    root = prefix / system.root
    engine = root / system.location
    engine.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(engine_in(tree, platform), engine)
    engine.chmod(0o755)
    system.relink(engine)

    facts = describe(tree, platform, device)
    headers, share = tree / "mxnet" / "include", root / "share" / "mxnet"
    copy_headers(headers, share / "include")
    for folder in C_API_HEADER_FOLDERS:
        copy_headers(headers / folder, root / "include" / folder)
    if (source := tree / "mxnet" / "src" / "lib_api.cc").exists():
        # Every library for `mx.library.load` is compiled with it.
        (share / "src").mkdir(exist_ok=True)
        shutil.copyfile(source, share / "src" / source.name)
    release = str(facts["version"]).partition(".post")[0]
    install_cmake_config(
        root / "lib" / "cmake" / "mxnet", facts | {"release": release, "location": system.location}
    )
    if platform.startswith("win"):
        shutil.copyfile(tree / "mxnet" / "libmxnet.lib", root / "lib" / "libmxnet.lib")
    (share / "engine.json").write_text(json.dumps(facts, indent=2) + "\n", newline="\n")
