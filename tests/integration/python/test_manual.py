"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def run(page, folder):
    """A page is one program. An example that starts with a file's name is saved under it too."""
    for code in examples(page):
        if name := re.match(r"# (\w+\.py)\n", code):
            (folder / name[1]).write_text(code)
    subprocess.run([sys.executable, "-c", "\n".join(examples(page))], cwd=folder, check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run(ROOT / "docs/models.md", made := tmp_path_factory.mktemp("manual"))
    return made


# The fixture runs one, and test_migration_guide.py the other, with its commands.
RUN_ELSEWHERE = ("models.md", "migrating.md")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.name not in RUN_ELSEWHERE], ids=lambda p: p.name
)
def test_the_examples_run(page, folder):
    run(page, folder)


def test_the_handler_classifies_a_photo(folder):
    (handler,) = (code for code in examples(ROOT / "docs/serving.md") if "def handle" in code)
    exec(handler, names := {})
    Image.new("RGB", (300, 200), "red").save(folder / "photo.jpg")
    context = SimpleNamespace(system_properties={"model_dir": str(folder)})
    assert names["handle"](None, context) == []
    (answer,) = names["handle"]([{"body": bytearray((folder / "photo.jpg").read_bytes())}], context)
    assert 0 <= answer["class"] < 1000


def test_the_training_script_learns_under_the_launcher(tmp_path):
    (tmp_path / "train.py").write_text(examples(ROOT / "docs/training.md")[0])
    command = [sys.executable, "-m", "_mxnet_launch", "-n", "2", sys.executable, "train.py"]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=120)
    weight = mx.nd.load(str(tmp_path / "line-0000.params"))["arg:dense0_weight"]
    np.testing.assert_allclose(weight.asnumpy(), 1, atol=0.1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
