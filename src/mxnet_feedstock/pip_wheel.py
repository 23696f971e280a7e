"""`./feedstock build --wheel`: a manylinux wheel of the tested packages. Nothing is compiled."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from . import environments, pip_index, process, tools
from .matrix import Variant

_PLATFORM = "manylinux_2_28_x86_64"
_WHEEL = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{_PLATFORM}\n"
# The extension and libtiff's Lerc need a few functions that the oldest systems' copies lack. Under
# a name of their own ours load after the system's, which still serve for all that they have.
_RUNTIMES = {"libstdc++.so.6": "libstdc++-mxnet.so.6", "libgcc_s.so.1": "libgcc_s-mxnet.so.1"}
_NEWER_VERSIONS = rb"(GLIBCXX_3\.4\.(2[5-9]|[3-9]\d)|CXXABI_1\.3\.1[2-9]|GCC_([89]|\d\d)\.0\.0)\0"
# What is about conda's own layout and records.
_CONDA_TESTS = ("blas/test_loading.py", "runtime/test_codecs.py", "runtime/test_prefix.py", "macos")


def build(root: Path, variant: Variant, channel: Path, work: Path) -> Path:
    process.say("wheel: packing")
    log, prefix = process.new_log(channel / "logs" / "wheel.log"), work / "installed"
    environments.create(prefix, [f"mxnet-base =={variant.version} {variant.name}_h*"], channel)
    records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
    libraries = prefix / "lib"
    env = tools.environ(tools.ensure("auditwheel"), LD_LIBRARY_PATH=str(libraries))
    tree = _gather(prefix, {record["name"]: record for record in records}, work / "tree")

    def run(*command: str | Path) -> None:
        process.logged(command, log, env, cwd=work)

    users = [tree / "mxnet/lib/libmxnet-extension.so", (libraries / "libLerc.so").resolve()]
    for user in users:
        _copy_with_own_versions(user, user)
    for name, own in _RUNTIMES.items():
        _copy_with_own_versions(libraries / name, libraries / own)
        run("patchelf", "--set-soname", own, libraries / own)
        run("patchelf", "--replace-needed", name, own, *users)
    run("wheel", "pack", tree)
    run("auditwheel", "repair", "--plat", _PLATFORM, "--only-plat", *work.glob("*.whl"))
    run("wheel", "unpack", "--dest", "repaired", *work.glob("wheelhouse/*.whl"))
    (tree,) = work.glob("repaired/*")
    _add_licences(tree, prefix, records)
    (work / "packed").mkdir()
    run("wheel", "pack", "--dest-dir", "packed", tree)
    (wheel,) = work.glob("packed/*.whl")
    _test(root, variant, wheel, work, log)
    shutil.rmtree(channel / "wheels", ignore_errors=True)
    (channel / "wheels").mkdir()
    pip_index.record(kept := Path(shutil.move(wheel, channel / "wheels")))
    return kept


def _copy_with_own_versions(source: Path, target: Path) -> None:
    """Renamed, the newer functions come from our copies on every system, as auditwheel can see."""
    renamed = re.sub(_NEWER_VERSIONS, lambda version: version[0].lower(), source.read_bytes())
    target.unlink(missing_ok=True)  # It may be a hard link into the package cache.
    target.write_bytes(renamed)


def _gather(prefix: Path, records: dict[str, Any], tree: Path) -> Path:
    """The Python package, with the libraries and headers inside it."""
    for package in ("py-mxnet-base", "libmxnet", "libmxnet-blas", "libmxnet-extension"):
        for name in records[package]["files"]:
            if "site-packages/" in name and not name.endswith((".pyc", "INSTALLER")):
                target = tree / name.partition("site-packages/")[2]
            elif name.startswith(("lib/libmxnet", "share/mxnet/")):
                target = tree / "mxnet" / name
            else:
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(prefix / name, target)
    python = records["py-mxnet-base"]
    version = f"{python['version']}+feedstock.{python['build_number']}"
    info = next(tree.glob("*.dist-info")).rename(tree / f"mxnet-{version}.dist-info")
    metadata = re.sub(r"(?m)^Version: .*", f"Version: {version}", (info / "METADATA").read_text())
    (info / "METADATA").write_text(f"{metadata}Requires-Dist: pillow>=10.3\n")
    (info / "WHEEL").write_text(_WHEEL)
    link = json.loads(Path(python["extracted_package_dir"], "info", "link.json").read_bytes())
    with (info / "entry_points.txt").open("a") as file:
        print("[console_scripts]", *link["noarch"]["entry_points"], sep="\n", file=file)
    return tree


def _add_licences(tree: Path, prefix: Path, records: list[Any]) -> None:
    """Of every package that a library came from. They join the list of components too."""
    libraries = [*tree.glob("mxnet.libs/*"), *tree.glob("mxnet/lib/*")]
    names = {re.sub(r"-([0-9a-f]{8}|mxnet)(?=[.-])", "", library.name) for library in libraries}
    files = {(prefix / "lib" / name).resolve(strict=True).relative_to(prefix) for name in names}
    listing = tree / "mxnet/share/mxnet/libmxnet.cdx.json"
    components = json.loads(listing.read_bytes())
    for record in sorted(records, key=lambda each: str(each["name"])):
        if files.isdisjoint(map(Path, record["files"])):
            continue
        name, unpacked = record["name"], Path(record["extracted_package_dir"])
        texts = [*unpacked.glob("info/licenses"), *unpacked.glob("share/licenses")]
        shutil.copytree(texts[0], next(tree.glob("*.dist-info")) / "licenses" / name)
        if not name.startswith("libmxnet"):
            entry = {"type": "library", "name": name, "version": record["version"]}
            components["components"].append(
                entry | {"licenses": [{"expression": record["license"]}]}
            )
    listing.write_text(json.dumps(components, indent=2) + "\n")


def _test(root: Path, variant: Variant, wheel: Path, work: Path, log: Path) -> None:
    process.say("wheel: testing in a plain venv")
    base = tools.python(tools.conda_environment("python", ["python 3.11.*"]))
    subprocess.run([base, "-I", "-m", "venv", work / "venv"], check=True)
    env = tools.environ(work / "venv", MXNET_TEST_VARIANT=variant.name)
    tests = shutil.copytree(root / "tests" / "package", work / "tests")
    for command in (
        ["pip", "install", str(wheel), "pytest", "pytest-xdist"],
        ["pip", "check"],
        ["pytest", "-n2", "--dist=worksteal", *(f"--ignore={name}" for name in _CONDA_TESTS)],
    ):
        process.logged(command, log, env, cwd=tests)
