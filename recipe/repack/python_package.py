"""Turn an unpacked wheel into py-mxnet-base: patched, without binaries, known to pip."""

import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from .errors import RepackError

PACKAGES = ("dmlc_tracker", "mxnet")
# libmxnet has the first two, and our own modules replace the others.
LEFT_OUT = ("mxnet/include/", "mxnet/src/", "mxnet/onnx/", "mxnet/contrib/onnx/")
NOT_SHIPPED = shutil.ignore_patterns("*.so", "*.so.*", "*.dylib", "*.dll", "*.lib", "__pycache__")
WHEEL = "Wheel-Version: 1.0\nGenerator: mxnet-feedstock\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# Outside `mxnet`, because PyInstaller loads it for every program that it freezes.
ENTRY_POINTS = "[pyinstaller40]\nhook-dirs = _mxnet_pyinstaller:hook_folders\n"


def series_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def series(patches: Path, version: str) -> list[Path]:
    """List the patches for one MXNet version, in the order they apply."""
    own = patches / series_of(version)
    if not own.is_dir():
        raise RepackError(f"there is no patch series for MXNet {version}: {own} is missing")
    return sorted([*patches.glob("*.patch"), *own.glob("*.patch")], key=lambda path: path.name)


def unpack_sources(wheel: Path, tree: Path) -> None:
    """Unpack the Python files that we ship, as the patches expect them."""
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith(".py") and not name.startswith(LEFT_OUT):
                path = Path(archive.extract(name, tree))
                path.write_bytes(_with_unix_newlines(path))


def git_environment() -> dict[str, str]:
    """Inside a repository git would skip paths silently, and a user's settings could loosen it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    ours = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return inherited | ours


def apply_patch(tree: Path, name: str, text: str, version: str) -> None:
    command = ["git", "apply", "--whitespace=nowarn", "-"]
    result = subprocess.run(
        command, input=text.encode(), cwd=tree, env=git_environment(), capture_output=True
    )
    if result.returncode != 0:
        reason = result.stderr.decode(errors="replace").strip()
        raise RepackError(f"patch {name} does not apply to MXNet {version}:\n{reason}")


def apply_patches(tree: Path, patches: Path, version: str) -> None:
    """Patch an unpacked wheel in place. Context must match exactly, line endings apart."""
    ordered = series(patches, version)
    for source in tree.rglob("*.py"):
        source.write_bytes(_with_unix_newlines(source))
    for patch in ordered:
        apply_patch(tree, patch.relative_to(patches).as_posix(), patch.read_text("utf-8"), version)


def requirement_headers(recipe: Path, python_min: str) -> list[str]:
    """The recipe's requirements as METADATA lines. Only conda is to enforce the upper bounds."""
    import yaml  # Patching alone needs only the standard library.

    outputs = yaml.safe_load(recipe.read_bytes())["outputs"]
    (own,) = (output for output in outputs if output["package"]["name"] == "py-mxnet-base")
    specs = [spec for spec in own["requirements"]["run"] if "${{" not in spec]
    lower_bounds = [re.sub(r",?<[^,]*| ", "", spec) for spec in specs]
    return [f"Requires-Python: >={python_min}", *(f"Requires-Dist: {s}" for s in lower_bounds)]


def install(
    tree: Path,
    site_packages: Path,
    patches: Path,
    overlay: Path,
    version: str,
    requirements: Sequence[str] = (),
) -> None:
    """Install the wheel's Python code with our patches and modules. `tree` is only read."""
    wheel_metadata = next(tree.glob(f"mxnet*-{version}.dist-info/METADATA"), None)
    if wheel_metadata is None:
        raise RepackError(f"{tree} is not an unpacked wheel of MXNet {version}")
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        for package in PACKAGES:
            shutil.copytree(tree / package, stage / package, ignore=NOT_SHIPPED)
        for folder in LEFT_OUT:
            if (stage / folder).exists():
                shutil.rmtree(stage / folder)
        apply_patches(stage, patches, version)
        shutil.copytree(overlay, stage, ignore=NOT_SHIPPED, dirs_exist_ok=True)
        _write_dist_info(
            stage / f"mxnet-{version}.dist-info", _metadata(wheel_metadata, requirements)
        )
        for entry in stage.iterdir():
            shutil.copytree(entry, site_packages / entry.name, dirs_exist_ok=True)


def _with_unix_newlines(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _metadata(wheel_metadata: Path, requirements: Sequence[str]) -> str:
    """Keep the wheel's headers, but for what describes its binary and its old requirements."""
    headers = _with_unix_newlines(wheel_metadata).decode().partition("\n\n")[0].splitlines()
    stale = re.compile(r"Name|Summary|Requires-|Description|Classifier: .* Python :: \d")
    return "".join(
        f"{line}\n"
        for line in (
            *(header for header in headers if not stale.match(header)),
            "Name: mxnet",  # also for the CUDA wheels, so that pip never installs a second copy
            "Summary: Apache MXNet, a deep learning framework",
            *requirements,
        )
    )


def _write_dist_info(dist_info: Path, metadata: str) -> None:
    """Without a RECORD, pip refuses to remove the package for the sake of another's old pin."""
    dist_info.mkdir()
    for name, text in {
        "METADATA": metadata,
        "entry_points.txt": ENTRY_POINTS,
        "WHEEL": WHEEL,
        "INSTALLER": "conda\n",
        "top_level.txt": "".join(f"{package}\n" for package in PACKAGES),
    }.items():
        (dist_info / name).write_bytes(text.encode())
