"""Importing the patches as commits, and exporting them."""

import hashlib
import shutil
import subprocess
import zipfile

import pytest
from repack.errors import RepackError

from mxnet_feedstock import __main__ as cli
from mxnet_feedstock.errors import FeedstockError
from mxnet_feedstock.paths import ROOT

LINES = [f"line {number}\n" for number in range(20)]


def patches(root, *words):
    args = cli.parser().parse_args(["patches", *words])
    args.run(args, root)


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.patch")}


def changing(number, subject):
    hunk = f"@@ -{number},3 +{number},3 @@\n line {number - 1}\n-line {number}\n+{subject}\n"
    return f"{subject}\n\nWhy.\n\n--- a/a.py\n+++ b/a.py\n{hunk} line {number + 1}\n"


@pytest.fixture
def feedstock(tmp_path, monkeypatch):
    """Two series. The older one's file has Windows' line endings, and another line 15."""
    root, wheels, pins = tmp_path / "my feedstock", tmp_path / "cache" / "wheels", ""
    wheels.mkdir(parents=True)
    old = "".join(LINES).replace("line 15", "old").replace("\n", "\r\n")
    for platform, version, text in [
        ("linux-64", "1.9.1", "".join(LINES)),
        ("win-64", "1.7.0", old),
    ]:
        with zipfile.ZipFile(wheel := wheels / f"mxnet-{version}-any.whl", "w") as archive:
            archive.writestr("a.py", text)
        pins += f'[{platform}.cpu]\nname = "mxnet"\nversion = "{version}"\ntag = "any"\n'
        pins += f'sha256 = "{hashlib.sha256(wheel.read_bytes()).hexdigest()}"\n'
    for name, text in {
        "recipe/wheels.toml": pins,
        "patches/0001-shared.patch": changing(3, "Shared"),
        "patches/1.7/0002-old.patch": changing(9, "Old"),
        "patches/1.9/0002-new.patch": changing(9, "New"),
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.setenv("MXNET_FEEDSTOCK_CACHE", str(tmp_path / "cache"))
    patches(root, "import")
    return root


def edit(root, old, new, *message):
    tree = root / "build_artifacts" / "patches" / "1.9"
    (tree / "a.py").write_text((tree / "a.py").read_text().replace(old, new))
    if message:
        git = ["git", "-c", "user.name=tester", "-c", "user.email=", "commit", "--all", "--quiet"]
        subprocess.run([*git, *message], cwd=tree, check=True)


@pytest.mark.parametrize("series", ["1.7", "1.9"])
def test_the_real_series_comes_back_unchanged(tmp_path, series):
    shutil.copytree(ROOT / "patches", tmp_path / "patches")
    (tmp_path / "recipe").mkdir()
    shutil.copy(ROOT / "recipe" / "wheels.toml", tmp_path / "recipe")
    for action in ("import", "export"):
        patches(tmp_path, action, "--series", series)
    assert contents(tmp_path / "patches") == contents(ROOT / "patches")


def test_an_amended_commit_rewrites_only_its_patch(feedstock):
    before = contents(feedstock)
    edit(feedstock, "New", "Newer", "--amend", "--no-edit")
    patches(feedstock, "export")
    after = contents(feedstock)
    assert [name for name in after if after[name] != before[name]] == ["patches/1.9/0002-new.patch"]
    assert b"+Newer\n" in after["patches/1.9/0002-new.patch"]


def test_a_new_commit_becomes_a_patch_that_fits_every_series(feedstock):
    edit(feedstock, "line 17", "mended", "-m", "Mend the $(end)", "-m", "It broke.")
    patches(feedstock, "export")
    assert "patches/0003-mend-the-end.patch" in contents(feedstock)
    patches(feedstock, "import", "--series", "1.7")
    assert "mended" in (feedstock / "build_artifacts/patches/1.7/a.py").read_text()


@pytest.mark.parametrize(
    ("line", "message", "error"),
    [
        ("line 17", [], "not committed"),
        ("line 17", ["-m", "No reason"], "second paragraph"),
        ("line 17", ["--fixup", "HEAD"], "not squashed"),
        ("line 17", ["-m", "Escape", "-m", "Why.", "-m", "Patch: ../0009-a.patch"], "be named"),
        ("line 15", ["-m", "Only new", "-m", "Why."], r"does not apply to MXNet 1\.7"),
    ],
)
def test_a_refused_export_writes_nothing_and_an_import_keeps_the_work(
    feedstock, line, message, error
):
    before = contents(feedstock)
    edit(feedstock, line, "mended", *message)
    with pytest.raises((FeedstockError, RepackError), match=error):
        patches(feedstock, "export")
    assert contents(feedstock) == before
    with pytest.raises(FeedstockError, match="not exported"):
        patches(feedstock, "import")
