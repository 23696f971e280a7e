"""A program that PyInstaller freezes carries the engine, and uses nothing of the environment."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("PyInstaller")

PROGRAM = """
import json, re
import mxnet as mx
from mxnet._conda import engine
net = mx.gluon.nn.Dense(1)
net.initialize(mx.init.One())
net.hybridize()
values = [net(mx.nd.ones((1, 3))), mx.nd.linalg.det(2 * mx.nd.eye(3))]
files = re.findall(r"/.*", open("/proc/self/maps").read())
print(json.dumps([[float(value.asscalar()) for value in values], engine.variant(), files]))
"""
# MXNet can use these, so PyInstaller would take minutes to bundle them.
UNUSED = "cv2 matplotlib onnx onnxruntime pandas PIL pytest scipy setuptools torch"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    (folder / "app.py").write_text(PROGRAM)
    options = [f"--exclude-module={name}" for name in UNUSED.split()]
    command = [sys.executable, "-m", "PyInstaller", "--log-level=ERROR", *options, "app.py"]
    subprocess.run(command, cwd=folder, check=True)
    yield (folder / "dist" / "app").rename(folder / "moved")
    shutil.rmtree(folder)  # a gigabyte, which pytest would keep until the last test


def run(bundle):
    engine = Path(sys.prefix, "lib", "libmxnet.so")
    lures = {"MXNET_LIBRARY_PATH": str(engine), "LD_LIBRARY_PATH": str(engine.parent)}
    return subprocess.run([bundle / "app"], env=lures, capture_output=True, text=True)


def test_it_computes_with_its_own_libraries(bundle):
    result = run(bundle)
    assert result.returncode == 0, result.stderr
    values, variant, files = json.loads(result.stdout)
    assert values == [3, 8]
    assert variant.startswith("cpu_")
    assert any(Path(file).name == "libmxnet.so" for file in files)
    assert not [file for file in files if Path(file).is_relative_to(Path(sys.prefix).resolve())]


def test_without_its_engine_it_takes_no_other(bundle):
    (engine,) = bundle.rglob("libmxnet.so")
    hidden = engine.rename(engine.with_name("hidden"))
    try:
        assert "lacks MXNet's engine" in run(bundle).stderr
    finally:
        hidden.rename(engine)
