"""When a companion is built and tested, on the small feedstock of conftest.py."""

import json

import pytest

from mxnet_feedstock import __main__ as cli
from mxnet_feedstock.errors import FeedstockError

RECIPE = """\
package: {name: toolkit, version: "2.0"}
build: {noarch: generic, string: "0", script: touch $PREFIX/toolkit}
requirements: {run: [mxnet]}
tests:
  - script: test -f $PREFIX/toolkit && grep -qv broken $PREFIX/engine
"""
PACKAGE = "build_artifacts/noarch/toolkit-2.0-0.conda"


def build(root, *options):
    args = cli.parser().parse_args(["build", "--blas", "openblas", *options])
    args.run(args, root)


@pytest.fixture
def recipe(root):
    for name in ("errors.py", "wheels.py"):
        (root / "recipe/repack").mkdir(exist_ok=True)
        (root / "recipe/repack" / name).touch()
    path = root / "companions/toolkit/recipe.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(RECIPE)
    return path


def test_it_is_built_on_request_and_again_only_when_its_files_change(root, recipe, capsys):
    build(root)
    assert not (root / PACKAGE).exists()
    build(root, "--companions")
    assert capsys.readouterr().out.splitlines()[-1].endswith("-c conda-forge toolkit")
    first = (root / PACKAGE).read_bytes()
    build(root, "--companions")
    assert "toolkit: up to date" in capsys.readouterr().err
    recipe.write_text(RECIPE.replace("touch", "echo new >"))
    build(root, "--companions")
    assert (root / PACKAGE).read_bytes() != first


def test_a_new_mxnet_keeps_the_package_and_is_tested_with_it(root, recipe):
    build(root, "--companions")
    first = (root / PACKAGE).read_bytes()
    (root / "recipe/native/build.sh").write_text("echo broken > $PREFIX/engine\n")
    with pytest.raises(FeedstockError, match=r"toolkit\.log"):
        build(root, "--companions")
    (root / "recipe/native/build.sh").write_text("echo mended > $PREFIX/engine\n")
    build(root, "--companions")
    assert (root / PACKAGE).read_bytes() == first


def test_a_companion_that_fails_its_tests_stays_out_of_the_channel(root, recipe):
    recipe.write_text(RECIPE.replace("touch $PREFIX/toolkit", "touch $PREFIX/other"))
    with pytest.raises(FeedstockError, match=r"toolkit\.log"):
        build(root, "--companions")
    assert not (root / PACKAGE).exists()
    index = json.loads((root / "build_artifacts/noarch/repodata.json").read_bytes())
    assert index["packages.conda"] == {}


def test_missing_recipes_are_reported_before_anything_is_built(root):
    with pytest.raises(FeedstockError, match="there is no recipe under"):
        build(root, "--companions")
    assert not (root / "build_artifacts").exists()
