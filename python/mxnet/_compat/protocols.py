"""NumPy's functions on `mx.np` arrays: MXNet's operator if it takes the call, or else NumPy."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..autograd import is_recording
from ..base import MXNetError
from . import dispatch
from .dispatch import Function
from .invoke import numpy_array_class

_WRITE_TO_FIRST = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}
# MXNet takes these, but fails only when the result is read, or gives an older NumPy's shape.
_BETTER_IN_NUMPY: dict[Function, str] = {np.sum: "initial", np.unique: "return_inverse"}
_ENGINE_DECLINES = re.compile(
    "Invalid Parameter format|Invalid Input|Cannot find argument|Incompatible attr"
    "|must be in range|Shape inconsistent"
)


def _declines(error: Exception) -> bool:
    """Tell a call that MXNet does not take from an earlier operator's failure, raised only now."""
    if isinstance(error, MXNetError) or 'File "' in str(error):
        return bool(_ENGINE_DECLINES.search(str(error)))
    return isinstance(error, (AssertionError, AttributeError, NotImplementedError, TypeError))


def _in_numpy(
    function: Function, args: Any, kwargs: dict[str, Any], context: Any, *, writes_first: bool
) -> Any:
    from ..numpy.multiarray import _as_mx_np_array, _as_onp_array

    if is_recording():
        raise ValueError(
            f"Falling back to NumPy operator {function.__name__} with autograd active is not "
            "supported. Please consider moving the operator to the outside of the autograd scope."
        )
    (host_args, host_values), _ = _as_onp_array((args, list(kwargs.values())))
    host_kwargs = dict(zip(kwargs, host_values, strict=True))
    result = function(*host_args, **host_kwargs)
    if writes_first:
        if isinstance(args[0], numpy_array_class()):
            args[0]._sync_copyfrom(host_args[0])
        return None
    if (out := kwargs.get("out")) is not None:
        if isinstance(out, numpy_array_class()):
            out._sync_copyfrom(host_kwargs["out"])
        return out
    return _as_mx_np_array(result, ctx=context)


def _first_that_works(in_mxnet: Callable[[], Any], in_numpy: Callable[[], Any]) -> Any:
    try:
        return in_mxnet()
    except Exception as error:
        if is_recording() or not _declines(error):
            raise
        try:
            return in_numpy()
        except Exception:
            raise error from None  # a mistake for both


def call_function(
    array: Any, theirs: Function, ours: Function | None, types: Any, args: Any, kwargs: Any
) -> Any:
    """Serve as `__array_function__`."""
    known = (numpy_array_class(), np.ndarray)
    if ours is not None and not all(issubclass(kind, known) for kind in types):
        return NotImplemented  # another library's array may know what to do
    args, kwargs = dispatch.with_named_options(theirs, ours, args, kwargs)

    def in_numpy() -> Any:
        return _in_numpy(theirs, args, kwargs, array.ctx, writes_first=theirs in _WRITE_TO_FIRST)

    if ours is None or any(issubclass(kind, np.ndarray) for kind in types):
        return in_numpy()
    keywords = dispatch.mxnet_keywords(theirs, ours, args, kwargs) if kwargs else kwargs
    if keywords is None or (_BETTER_IN_NUMPY.get(theirs) in kwargs and not is_recording()):
        return in_numpy()
    return _first_that_works(
        lambda: dispatch.numpy_result(theirs, ours(*args, **keywords)), in_numpy
    )


def call_ufunc(
    array: Any, ufunc: Any, ours: Function | None, method: str, inputs: Any, kwargs: Any
) -> Any:
    """Serve as `__array_ufunc__`."""
    if method == "__call__":
        inputs = [dispatch.ufunc_operand(value) for value in inputs]

    def in_numpy() -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return _in_numpy(function, inputs, kwargs, array.ctx, writes_first=method == "at")

    if ours is None or method != "__call__" or dispatch.needs_numpy(inputs, kwargs):
        return in_numpy()
    return _first_that_works(lambda: ours(*inputs, **kwargs), in_numpy)
