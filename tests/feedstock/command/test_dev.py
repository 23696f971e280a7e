"""Which edits make `./feedstock dev` run a step of the recipe again."""

import sys
from types import SimpleNamespace

import pytest

from mxnet_feedstock import dev
from mxnet_feedstock.errors import FeedstockError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="`dev` is for Linux")


@pytest.fixture
def checkout(tmp_path):
    root, prefix = tmp_path / "my feedstock", tmp_path / "prefix"
    (prefix / "lib/python3.13/site-packages").mkdir(parents=True)
    (prefix / "etc/conda/activate.d").mkdir(parents=True)
    (prefix / "etc/conda/activate.d/none.sh").touch()
    for name in ("native/step.sh", "python/mxnet/ours.py"):
        (root / name).parent.mkdir(parents=True)
    (root / "native/step.sh").write_text('echo >> "$PREFIX/runs"')
    (root / "python/mxnet/ours.py").write_text("one")

    def sources(root):
        files = [*root.glob("native/*"), *root.glob("python/mxnet/*")]
        return {path: path.relative_to(root) for path in files}

    def runs():
        script = {"content": "sh native/step.sh"}
        step = SimpleNamespace(name="step", version="1", script=script, sources=sources)
        dev._update(root, prefix, step)
        return len((prefix / "runs").read_text())

    return root, prefix / "lib/python3.13/site-packages/mxnet", runs


def test_python_is_live_and_other_edits_run_the_step(checkout):
    root, installed, runs = checkout
    assert (runs(), runs()) == (1, 1)
    (root / "python/mxnet/ours.py").write_text("two")
    assert (runs(), (installed / "ours.py").read_text()) == (1, "two")
    (root / "python/mxnet/ours.py").rename(root / "python/mxnet/moved.py")
    assert (runs(), [path.name for path in installed.iterdir()]) == (2, ["moved.py"])
    (root / "native/kernel.cc").touch()
    assert runs() == 3


def test_a_failed_step_is_not_taken_for_done(checkout):
    root, _, runs = checkout
    good = (script := root / "native/step.sh").read_text()
    assert runs() == 1
    script.write_text("echo broken; exit 1")
    with pytest.raises(FeedstockError, match="broken"):
        runs()
    script.write_text(good)
    assert runs() == 2
