"""The compiled calls and those through ctypes behave alike."""

import gc
import sys

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd
from mxnet._compat import ctypes_calls, invoke
from mxnet._conda.engine import system


@pytest.fixture(params=["in use", "ctypes"])
def calls(request):
    return invoke.calls if request.param == "in use" else ctypes_calls


def call(calls, name, *arrays, out=None, is_numpy=False, gives_list=False, **keywords):
    handle = mx.base.OpHandle()
    mx.base.check_call(mx.base._LIB.NNGetOpHandle(name.encode(), mx.base.ctypes.byref(handle)))
    given = list(arrays), list(keywords), list(keywords.values())
    return calls.invoke(handle.value, *given, out, is_numpy, gives_list)


@pytest.mark.skipif(system() != "linux", reason="the calls are compiled for Linux")
def test_the_compiled_calls_are_in_use():
    assert invoke.calls is not ctypes_calls


def test_results_have_their_class(calls):
    dense = nd.array([[0, 2]])
    for _ in range(2):
        assert type(call(calls, "square", dense)) is nd.NDArray
        assert type(call(calls, "square", dense, is_numpy=True)) is mx.np.ndarray
        assert type(call(calls, "square", dense.tostype("csr"))) is nd.sparse.CSRNDArray
        (only,) = call(calls, "square", dense, gives_list=True)
        assert only.writable and only.asnumpy().tolist() == [[0, 4]]


def test_any_number_of_arrays(calls):
    for count in (2, 24, 25, 70):
        parts = call(calls, "SliceChannel", nd.arange(count), num_outputs=count, axis=0)
        joined = call(calls, "Concat", *parts[::-1], dim=0, num_args=count)
        assert joined.asnumpy().tolist() == list(range(count))[::-1]


def test_given_outputs_are_written_and_returned(calls):
    one, two = nd.zeros(2), [nd.zeros(1), nd.zeros(1)]
    assert call(calls, "negative", nd.array([1, 2]), out=one) is one
    assert call(calls, "SliceChannel", one, out=two, num_outputs=2, axis=0) is two
    assert [x.asscalar() for x in two] == [-1, -2]


def test_numpy_scalars_are_written_bare(calls):
    assert calls.shape(call(calls, "_ones", shape=(np.int64(2), np.int32(3)))) == (2, 3)


def test_errors_keep_their_class(calls):
    class Unprintable:
        def __str__(self):
            raise ZeroDivisionError

    with pytest.raises(mx.MXNetError, match="no_such_keyword"):
        call(calls, "sum", nd.ones(2), no_such_keyword=1)
    with pytest.raises(ZeroDivisionError):
        call(calls, "sum", nd.ones(2), axis=Unprintable())


def test_a_freed_array_is_refused(calls):
    array = nd.ones(2, dtype="int32") + 1
    assert (calls.shape(array), calls.type_code(array), calls.wait(array)) == ((2,), 4, None)
    for _ in range(2):
        calls.free(array)
    for use in (calls.shape, calls.type_code, calls.wait, lambda x: call(calls, "square", x)):
        with pytest.raises((ReferenceError, mx.base.ctypes.ArgumentError, TypeError)):
            use(array)


def test_no_reference_is_kept_or_lost(calls):
    array, out, axis = nd.ones((2, 2)), nd.ones(2), tuple([0])
    watched = array, array.handle, out, axis, type(array)

    def use():
        for given in (None, out):
            result = call(calls, "sum", array, out=given, axis=axis)
            calls.wait(result)
            calls.shape(result)
        call(calls, "SliceChannel", array, num_outputs=2)

    use()
    gc.collect()  # Earlier tests' arrays refer to the type too.
    before = list(map(sys.getrefcount, watched))
    for _ in range(50):
        use()
    assert list(map(sys.getrefcount, watched)) == before
