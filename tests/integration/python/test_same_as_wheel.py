"""Our package against the PyPI wheel, on the Python and NumPy that the wheel supports."""

import os
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest

PROGRAMS = Path(__file__).with_name("seeded_programs.py")
# Linear algebra runs on another BLAS than the wheel's, so last bits may differ.
BLAS = {"rtol": 1e-4, "atol": 1e-5}
TOLERANCES = {
    "metrics": {"rtol": 1e-7},  # NumPy's own float32 logarithm differs between releases
    "initializers": BLAS,
    "optimizers": {"rtol": 1e-5, "atol": 1e-6},  # our kernels fuse products and sums
    "indexing": {"rtol": 0},
    "records": {"rtol": 0},
    "augmenters": BLAS,
    "calibration": {"rtol": 0},
    "training": BLAS,
}
RUN_MODEL = """
import mxnet as mx, numpy as np
net = mx.gluon.SymbolBlock.imports("model-symbol.json", "data", "model-0000.params")
np.save("reloaded", net(mx.nd.array(np.load("training.npz")["input"])).asnumpy())
"""


def run(side, *arguments, cwd):
    python, environment = sys.executable, dict(os.environ)
    if side == "wheel":
        python = environment["MXNET_TEST_WHEEL_PYTHON"]
        for name in ("PYTHONPATH", "MXNET_LIBRARY_PATH", "LD_LIBRARY_PATH"):
            environment.pop(name, None)
    subprocess.run([python, *arguments], cwd=cwd, env=environment, check=True, timeout=300)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    if "MXNET_TEST_WHEEL_PYTHON" not in os.environ:
        pytest.skip("MXNET_TEST_WHEEL_PYTHON does not name a Python that has the wheel")
    folders = {side: tmp_path_factory.mktemp(side) for side in ("ours", "wheel")}
    for side, folder in folders.items():
        run(side, PROGRAMS, cwd=folder)
    return folders


@pytest.mark.parametrize("program", TOLERANCES)
def test_same_values(program, folders):
    ours, wheel = (dict(np.load(folder / f"{program}.npz")) for folder in folders.values())
    assert ours and ours.keys() == wheel.keys()
    for name, value in ours.items():
        assert (value.dtype, value.shape) == (wheel[name].dtype, wheel[name].shape), name
        np.testing.assert_allclose(
            value, wheel[name], equal_nan=False, err_msg=name, **TOLERANCES[program]
        )


@pytest.mark.parametrize(("writer", "reader"), [("wheel", "ours"), ("ours", "wheel")])
def test_exported_models_are_interchangeable(writer, reader, folders):
    folder = folders[writer]
    run(reader, "-c", RUN_MODEL, cwd=folder)
    expected = np.load(folder / "training.npz")["output"]
    np.testing.assert_allclose(np.load(folder / "reloaded.npy"), expected, **BLAS)


def test_symbol_files_are_identical(folders):
    ours, wheel = ((folder / "model-symbol.json").read_text() for folder in folders.values())
    assert ours == wheel


def test_the_wheels_optimizer_states_load(folders):
    updater = mx.optimizer.get_updater(mx.optimizer.SGD())
    updater.set_states((folders["wheel"] / "model.states").read_bytes())
    assert (type(updater.optimizer), updater.optimizer.num_update) == (mx.optimizer.Adam, 3)
