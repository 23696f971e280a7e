"""The macOS extension probes the engine before it changes anything."""

import ctypes
import subprocess
import sys

import pytest
from mxnet._conda import engine

pytestmark = pytest.mark.skipif(engine.system() != "darwin", reason="about the macOS extension")

# An operator's count of inputs follows two strings and a vector.
WITH_ANOTHER_LAYOUT = """
import ctypes, sys
op = ctypes.c_void_p()
ctypes.CDLL(sys.argv[1]).NNGetOpHandle(b"dot", ctypes.byref(op))
ctypes.c_uint32.from_address(op.value + 72).value = 3
import mxnet as mx
mx._conda.engine.extension().mxnet_linalg_install()
print(mx._conda.engine.linalg_path(), mx._conda.engine.operators(), mx.nd.ones(2).sum().asscalar())
"""


def test_our_operators_are_in_use_and_know_the_layouts():
    assert engine.linalg_path() in ("AVX2", "SSE2")
    assert not ctypes.CFUNCTYPE(ctypes.c_char_p)(("mxnet_extension_probe", engine.extension()))()


def test_after_a_failed_probe_it_says_so_once_and_stays_stock():
    command = [sys.executable, "-c", WITH_ANOTHER_LAYOUT, engine.path()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "stock (the engine has another nnvm::Op) {} 2.0"
    assert result.stderr.count("MXNet keeps its stock operators") == 1
