"""Tells a GPU that the engine has no code for from one that it has, and readies the latter.

Asking the driver initialises CUDA, after which a forked child cannot use it. So the driver is asked
only when a GPU is about to be used: not at import, and not when a Context is made.
"""

import ctypes
import functools
import logging
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import engine, nvrtc

# Values of the driver's CUdevice_attribute.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_CUDA_FAILURE = r"no kernel image|invalid device function|cudaSuccess|CUDA: |CU[A-Z]+_STATUS_"


class DriverError(Exception):
    """The driver cannot list the GPUs."""


class Gpu(NamedTuple):
    number: int
    name: str
    major: int
    minor: int

    def __str__(self) -> str:
        return f"gpu({self.number}), {self.name}, compute capability {self.major}.{self.minor}"


@functools.cache
def visible() -> tuple[Gpu, ...]:
    """The GPUs as MXNet numbers them, which CUDA_VISIBLE_DEVICES decides."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            meaning = {34: ", it is NVIDIA's stub", 100: ", it sees no GPU"}.get(status, "")
            raise DriverError(f"the driver's {function} failed with error {status}{meaning}")

    def integer(function: str, *arguments: object) -> int:
        result = ctypes.c_int()
        call(function, ctypes.byref(result), *arguments)
        return result.value

    def describe(number: int) -> Gpu:
        device = integer("cuDeviceGet", number)
        name = ctypes.create_string_buffer(256)
        call("cuDeviceGetName", name, len(name), device)
        major = integer("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        minor = integer("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        return Gpu(number, name.value.decode(errors="replace"), major, minor)

    call("cuInit", 0)
    return tuple(describe(number) for number in range(integer("cuDeviceGetCount")))


def has_code(gpu: Gpu, described: engine.Description) -> bool:
    """Machine code also runs on later minors of its major version; PTX runs on anything later."""
    capability = 10 * gpu.major + gpu.minor
    return any(
        10 * gpu.major <= built <= capability for built in described["cuda_architectures"]
    ) or any(built <= capability for built in described["cuda_ptx"])


def architectures(described: engine.Description) -> str:
    code = ", ".join(f"sm_{built}" for built in described["cuda_architectures"])
    ptx = ", ".join(f"compute_{built}" for built in described["cuda_ptx"])
    return f"{code}; {ptx or 'no PTX'}"


@functools.cache
def _refusals() -> dict[str, str]:
    """Why each unusable GPU is so, by the name of its context."""
    described = engine.description()
    if described is None or not described["cuda_architectures"]:
        return {}
    try:
        gpus = visible()
    except DriverError:
        return {}  # The engine meets the same failure, and reports it.
    return {
        f"gpu({gpu.number})": (
            f"This build of MXNet has no code for {gpu}. The engine is a prebuilt binary "
            f"({architectures(described)}) that cannot run on GPUs of other generations, such as "
            "Hopper and newer. Use mx.cpu() or a supported GPU (CUDA_VISIBLE_DEVICES chooses), or "
            f"build MXNet from source for sm_{gpu.major}{gpu.minor} and set MXNET_LIBRARY_PATH."
        )
        for gpu in gpus
        if not has_code(gpu, described)
    }


def fusion_obstacle() -> str | None:
    """Why fused operators, which are compiled to PTX at run time, cannot run here."""
    described = engine.description()
    if described is None or not described["cuda_architectures"]:
        return None
    try:
        gpus = [gpu for gpu in visible() if has_code(gpu, described)]
    except DriverError:
        return None
    return nvrtc.obstacle({str(gpu): 10 * gpu.major + gpu.minor for gpu in gpus}) if gpus else None


@functools.cache
def _settle_fusion() -> None:
    if "MXNET_USE_FUSION" not in os.environ and (obstacle := fusion_obstacle()):
        os.environ["MXNET_USE_FUSION"] = "0"
        # Not a warning, which some programs turn into an error.
        logging.getLogger("mxnet").warning(
            "MXNet will not fuse operators on the GPU, so hybridized models may run more slowly: "
            "%s. Set MXNET_USE_FUSION=0 to hide this notice.",
            obstacle,
        )


def require_code(context: object) -> None:
    """Refuse a context, or its name, on which work can only fail; else prepare for that work."""
    if not _has_gpu_code() or not (name := str(context)).startswith("gpu"):
        return
    if refusal := _refusals().get(name):
        from ..base import MXNetError  # base imports this module

        raise MXNetError(refusal)
    _settle_fusion()


@functools.cache
def _has_gpu_code() -> bool:
    described = engine.description()
    return described is not None and bool(described["cuda_architectures"])


def require_code_for(arrays: Sequence[Any]) -> None:
    """The same for a graph's inputs, which a file or another library may have put on a GPU."""
    if arrays and _has_gpu_code():
        require_code(arrays[0].ctx)


def explained(message: str) -> str:
    """An error of the engine, with the cause added if CUDA failed beside an unusable GPU."""
    if not re.search(_CUDA_FAILURE, message):
        return message
    return "\n".join([message, *_refusals().values()])
