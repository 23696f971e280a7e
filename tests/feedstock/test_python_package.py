"""Patching and installing the Python package."""

import subprocess
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from repack.errors import RepackError
from repack.python_package import apply_patches, install, requirement_headers, series

PATCHES = Path(__file__).parents[2] / "patches"
METADATA = (
    "Metadata-Version: 2.1\r\nName: mxnet-cu117\r\nVersion: 1.9.1\r\n"
    "Requires-Dist: numpy (<2.0.0)\r\n\r\nHow to install with pip.\r\n"
)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def contents(root):
    files = filter(Path.is_file, root.rglob("*"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def patch(old, new, context="first"):
    return (
        f"Why\n\n--- a/mxnet/a.py\n+++ b/mxnet/a.py\n@@ -1,2 +1,2 @@\n {context}\n-{old}\n+{new}\n"
    )


@pytest.fixture
def tree(tmp_path):
    binaries = ("libmxnet.so", "libgfortran.so.3", "libmxnet.dll", "libmxnet.lib", "l.dylib")
    return write(
        tmp_path / "wheel",
        {
            "mxnet/a.py": "first\r\n0\r\n",
            "dmlc_tracker/__init__.py": "",
            "mxnet_cu117-1.9.1.dist-info/METADATA": METADATA,
            **{f"mxnet/{name}": "" for name in (*binaries, "include/c_api.h", "src/lib_api.cc")},
        },
    )


@pytest.fixture
def patches(tmp_path):
    return write(
        tmp_path / "patches",
        {
            "0001-a.patch": patch(0, 1),
            "1.9/0002-b.patch": patch(1, 2).replace("\n", "\r\n"),
            "1.7/0002-b.patch": patch(1, 7),
            "0003-c.patch": patch(2, 3),
        },
    )


@pytest.mark.parametrize("in_repository", [False, True])
def test_series_applies_in_order_whatever_the_line_endings(tree, patches, in_repository):
    if in_repository:
        subprocess.run(["git", "init", "-q", tree.parent], check=True)
        subprocess.run(["git", "config", "core.autocrlf", "true"], cwd=tree, check=True)
    apply_patches(tree, patches, "1.9.0")
    assert (tree / "mxnet/a.py").read_bytes() == b"first\n3\n"


def test_changed_context_names_the_patch_and_installs_nothing(tree, patches, tmp_path):
    write(patches, {"1.9/0004-d.patch": patch(3, 4, context="other")})
    with pytest.raises(RepackError, match=r"1\.9/0004-d\.patch does not apply to MXNet 1\.9\.1"):
        install(tree, tmp_path / "site", patches, tmp_path, "1.9.1")
    assert not (tmp_path / "site").exists()


def test_unknown_series_and_wrong_wheel_are_refused(tree, patches, tmp_path):
    with pytest.raises(RepackError, match="no patch series"):
        apply_patches(tree, patches, "2.0.0")
    with pytest.raises(RepackError, match="not an unpacked wheel"):
        install(tree, tmp_path / "site", patches, tmp_path, "1.9.0")


def test_install(tree, patches, tmp_path):
    overlay = write(tmp_path / "ours", {"mxnet/info.py": "", "mxnet/__pycache__/info.pyc": ""})
    headers = requirement_headers(PATCHES.parent / "recipe/recipe.yaml", "3.10")
    for site in ("site", "again"):
        install(tree, tmp_path / site, patches, overlay, "1.9.1", headers)
    installed = contents(tmp_path / "site")
    assert installed == contents(tmp_path / "again")
    code = {name for name in installed if ".dist-info" not in name}
    assert code == {"mxnet/a.py", "mxnet/info.py", "dmlc_tracker/__init__.py"}

    package = Distribution.at(tmp_path / "site" / "mxnet-1.9.1.dist-info")
    assert (package.name, package.version) == ("mxnet", "1.9.1")
    assert "numpy>=1.26" in package.requires and "<" not in "".join(package.requires)
    assert package.metadata["Requires-Python"] == ">=3.10"
    assert package.entry_points.groups == {"pyinstaller40"}
    assert package.read_text("INSTALLER") == "conda\n"
    assert package.files is None  # so pip refuses to remove it


@pytest.mark.parametrize("version", ["1.7", "1.9"])
def test_every_patch_says_why(version):
    for path in series(PATCHES, version):
        assert path.read_text().partition("--- a/")[0].strip(), path
