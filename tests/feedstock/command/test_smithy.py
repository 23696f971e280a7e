"""conda-smithy's files are current, and migrations reach them."""

import shutil
import subprocess

import pytest
import yaml

from mxnet_feedstock import matrix, smithy, tools
from mxnet_feedstock.paths import ROOT


@pytest.fixture
def copy(tmp_path):
    root = tmp_path / "mxnet-feedstock"
    unwanted = shutil.ignore_patterns(".git", ".*_cache", "build_artifacts", "__pycache__")
    shutil.copytree(ROOT, root, ignore=unwanted)
    git(root, "init", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "copy")
    return root


def git(root, *arguments):
    return subprocess.check_output(["git", "-C", root, *arguments], text=True)


def test_rerender_changes_nothing(copy):
    smithy.rerender(None, copy)
    assert git(copy, "status", "--porcelain") == "", "run `./feedstock rerender`"


def test_a_migration_reaches_the_build_on_rerender(copy):
    (copy / ".ci_support/migrations").mkdir(exist_ok=True)
    migrator = {"kind": "version", "migration_number": 1, "build_number": 1}
    (copy / ".ci_support/migrations/zlib2099.yaml").write_text(
        yaml.safe_dump({"__migrator": migrator, "migrator_ts": 1, "zlib": ["2099"]})
    )
    smithy.rerender(None, copy)
    pins = {output.settings.get("zlib") for output in matrix.render(copy, "linux-64")}
    assert pins == {None, "2099"}


def test_the_generated_jobs_install_the_rattler_build_that_we_test_with():
    specs = {spec for spec in tools.specs("command", "smithy") if spec.startswith("rattler-build")}
    (version,) = (spec.split()[1].removesuffix(".*") for spec in specs)
    for script in ("build_steps.sh", "run_osx_build.sh", "run_win_build.bat"):
        assert f"rattler-build={version}" in (ROOT / ".scripts" / script).read_text().split()
