"""NumPy's removed names come back only on request. They stay, so each case has a process."""

import os
import subprocess
import sys

import pytest
from mxnet import numpy_aliases

OLD_CODE = """
assert np.arange(3).astype(np.float).dtype == np.float64 and np.int(2.5) == 2
assert np.zeros(1, np.object).dtype == object and np.zeros(1, np.bool).dtype == bool
assert np.NINF < np.asscalar(np.product([2, 3])) < np.Inf
assert np.asfarray([1], int).dtype == np.float_ and issubclass(np.AxisError, IndexError)
"""
ON_CALL = """
import numpy as np
before = dict(vars(np))
import mxnet as mx
assert "float" not in vars(np)
mx.numpy_aliases.restore()
assert all(vars(np)[name] is value for name, value in before.items())
"""


@pytest.mark.parametrize(
    ("variable", "start"), [("", ON_CALL), ("1", "import mxnet, numpy as np")], ids=["call", "set"]
)
def test_old_code_runs(variable, start):
    env = {**os.environ, "MXNET_NUMPY_ALIASES": variable}
    subprocess.run([sys.executable, "-c", start + OLD_CODE], env=env, check=True)


def test_a_mistyped_value_is_not_ignored(monkeypatch):
    monkeypatch.setenv("MXNET_NUMPY_ALIASES", "ture")
    with pytest.raises(ValueError, match="MXNET_NUMPY_ALIASES must be 1 or 0, not 'ture'"):
        numpy_aliases.restore_if_asked()
