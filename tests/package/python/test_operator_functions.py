"""Operators' Python functions are compiled at their first call, and nothing else shows it."""

import ctypes
import inspect
import subprocess
import sys

import mxnet as mx
import pytest
from mxnet.symbol import register

FIRST_CALL = """
import mxnet as mx
relu = mx.nd.relu
assert "_imperative_invoke" not in relu.__code__.co_names
assert relu(mx.nd.array([-1, 2])).asnumpy().tolist() == [0, 2]
assert "_imperative_invoke" in relu.__code__.co_names
"""


def test_import_leaves_the_body_to_the_first_call():
    subprocess.run([sys.executable, "-c", FIRST_CALL], check=True)


def fresh(name):
    handle = mx.base.OpHandle()
    mx.base.check_call(mx.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    return register._make_symbol_function(handle, name, name)


X = mx.sym.var("x")


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("clip", (X, -1, 2), {}),
        ("FullyConnected", (), {"data": X, "num_hidden": 3, "attr": {"lr_mult": "2"}}),
        ("concat", (X, X, X), {"dim": 0}),
    ],
)
def test_the_first_call_is_like_the_second(name, args, kwargs):
    function = fresh(name)
    signature = inspect.signature(function)
    assert "Parameters" in function.__doc__
    first, second = (function(*args, **kwargs, name="y").tojson() for _ in range(2))
    assert first == second
    assert inspect.signature(function) == signature
