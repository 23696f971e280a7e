"""The protocols by which other libraries read MXNet's arrays, and MXNet reads theirs."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._safety.loans import ManagedTensor

_CPU, _CUDA = 1, 2
# The engine's DLPack predates the standard's type code for booleans.
_ENGINE_BOOL, _STANDARD_BOOL = (1, 1), (6, 8)

_capsule_tensor = ctypes.PYFUNCTYPE(
    ctypes.POINTER(ManagedTensor), ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))


def _respell_type(capsule: object, old: tuple[int, int], new: tuple[int, int]) -> object:
    tensor = _capsule_tensor(capsule, b"dltensor").contents
    if (tensor.code, tensor.bits) == old:
        tensor.code, tensor.bits = new
    return capsule


def to_numpy(self: Any, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    """Copy this array into NumPy, for `np.asarray`."""
    if copy is False:
        raise ValueError("an MXNet array must be copied for NumPy; np.from_dlpack shares memory")
    return np.asarray(self.asnumpy(), dtype=dtype)


def dlpack_device(self: Any) -> tuple[int, int]:
    """Give this array's DLPack device type and number."""
    return (_CUDA, self.ctx.device_id) if self.ctx.device_type == "gpu" else (_CPU, 0)


def to_dlpack(
    self: Any,
    *,
    stream: object = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """Share this array's memory once all pending work on it is done, so any stream may use it."""
    if self.stype != "default":
        raise BufferError(f"DLPack cannot hold a {self.stype} array; call tostype('default')")
    if np.dtype(self.dtype).names:
        raise BufferError("MXNet cannot share bfloat16 through DLPack; call astype('float32')")
    if dl_device is not None and tuple(dl_device) != dlpack_device(self):
        raise BufferError(f"this array is on {self.ctx}, not on DLPack device {dl_device}")
    shared = self.copy() if copy else self
    shared.wait_to_read()  # raises what a pending operator raised
    try:
        capsule = shared.to_dlpack_for_write()
    except RuntimeError as error:
        if "MKLDNN data" not in str(error):
            raise
        if copy is False:
            raise BufferError("this array is in oneDNN's own layout, and must be copied") from None
        # copy() and arithmetic would keep the layout.
        plain = shared.as_nd_ndarray()
        capsule = plain.broadcast_like(plain).to_dlpack_for_write()
    return _respell_type(capsule, _ENGINE_BOOL, _STANDARD_BOOL)


def from_producer(producer: Any, from_capsule: Callable[[object], Any]) -> Any:
    """Share the memory of an object with `__dlpack__`, or copy it if MXNet cannot use it as is."""
    on_cpu = producer.__dlpack_device__()[0] == _CPU
    if on_cpu:
        # The engine takes every array for writable and in row-major order.
        view = producer if isinstance(producer, np.ndarray) else np.from_dlpack(producer)
        if not view.flags.c_contiguous or (view is producer and not view.flags.writeable):
            producer = view.copy()
    capsule = _respell_type(producer.__dlpack__(), _STANDARD_BOOL, _ENGINE_BOOL)
    if on_cpu:  # row-major by now, but the engine trips on the strides of axes of length 0 or 1
        _capsule_tensor(capsule, b"dltensor").contents.strides = None
    return from_capsule(capsule)
