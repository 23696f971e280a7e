"""Loads the engine and asks it what it is linked to.

MXNET_LIBRARY_PATH may name an engine built elsewhere, so every answer comes from the library that
is loaded, and is None where that library cannot give one.
"""

import ctypes
import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

from . import prefix

_NO_DRIVER = """\
This is a CUDA build of MXNet, and the NVIDIA driver (libcuda.so.1) was not found. The build needs \
it even for CPU contexts, and no conda package can supply it. Either install the driver, so that \
nvidia-smi works (in a container, pass the GPUs in: docker run --gpus all), or switch to the CPU \
build:
    conda install "mxnet=*=cpu_*"
(remove mxnet-cuda first if it is installed)."""

# A function that each codec has.
_CODECS = {"jpeg": "jpeg_std_error", "png": "png_read_info", "tiff": "TIFFOpen", "zlib": "inflate"}

_library: ctypes.CDLL


class Description(TypedDict):
    """share/mxnet/engine.json, read from the binary when it was packaged."""

    version: str
    platform: str
    device: str
    cuda_architectures: list[int]
    cuda_ptx: list[int]
    cudnn: int | None


class Operator(NamedTuple):
    """What we do to an operator on the CPU, and how many calls each side has taken."""

    treatment: str
    ours: int
    stock: int


def load(open_library: Callable[[], ctypes.CDLL]) -> ctypes.CDLL:
    global _library
    try:
        _library = open_library()
    except OSError as error:
        if str(error).startswith("libcuda.so.1: cannot open"):
            raise OSError(_NO_DRIVER) from error
        raise
    if system() != "linux" and (added := extension()):
        added.mxnet_linalg_install()
    if nccl_available():
        # One MXNet thread drives all GPUs; NCCL's other launch mode can deadlock with it.
        os.environ.setdefault("NCCL_LAUNCH_MODE", "PARALLEL")
    if _cudnn_is_compatible():
        os.environ.setdefault("MXNET_CUDNN_LIB_CHECKING", "0")
    return _library


def _cudnn_is_compatible() -> bool:
    """cuDNN 8 serves programs that were built for the same or an earlier minor version."""
    described = description() if hasattr(_library, "cudnnGetVersion") else None
    if described is None or (expected := described["cudnn"]) is None:
        return False
    loaded: int = _library.cudnnGetVersion()
    return loaded // 1000 == expected // 1000 and loaded // 100 >= expected // 100


def library() -> ctypes.CDLL:
    """On Unix, its handle also reaches the libraries that the engine needs."""
    return _library


def path() -> str:
    return _library._name


def system() -> str:
    """As `sys.platform`, but the engine's own: tests run macOS's engine on Linux."""
    return "darwin" if path().endswith(".dylib") else sys.platform


def acts_as_gpu(context: Any) -> bool:
    """In the mode for tests, a CPU context gets just what a GPU's does."""
    return context.device_type == "gpu" or "MXNET_TEST_AS_GPU" in os.environ


@functools.cache
def _bridge() -> ctypes.CDLL | None:
    if sys.platform == "win32":
        # A DLL's handle does not reach its dependencies. Asking by name must not load the bridge.
        find_loaded = ctypes.WinDLL("kernel32").GetModuleHandleW
        find_loaded.restype = ctypes.c_void_p
        handle = find_loaded("mxnet-blas.dll")
        return ctypes.CDLL("mxnet-blas.dll", handle=handle) if handle else None
    return _library if hasattr(_library, "mxblas_name") else None


@functools.cache
def extension() -> ctypes.CDLL | None:
    """Where the extension's functions are, if anywhere. Only on Linux does the engine load it."""
    if system() == "linux":
        return _library
    stem, suffix = os.path.splitext(os.path.abspath(path()))
    file = f"{stem}-extension{suffix}"
    return ctypes.CDLL(file) if os.path.isfile(file) else None


def _text(library: ctypes.CDLL | None, function_name: str) -> str | None:
    if library is None or not hasattr(library, function_name):
        return None
    function = library[function_name]
    function.restype = ctypes.c_char_p
    return os.fsdecode(function() or b"")


def blas(fact: str = "name") -> str | None:
    """The name, version, kernel or path of the BLAS behind the bridge."""
    return _text(_bridge(), f"mxblas_{fact}")


def blas_threads() -> int | None:
    bridge = _bridge()
    return (int(bridge.mxblas_threads()) or None) if bridge else None


def linalg_path() -> str | None:
    """Which batched CPU operators are in use."""
    return _text(extension(), "mxnet_linalg_path")


def last_fusion() -> str | None:
    """The steps of the last graph that this thread called, or why it was not fused."""
    return _text(extension(), "mxnet_extension_last_fusion")


def operators() -> dict[str, Operator]:
    """Those that are replaced, wrapped or checked, by the engine's names for them."""
    rows = map(str.split, (_text(extension(), "mxnet_extension_operators") or "").splitlines())
    return {name: Operator(how, int(ours), int(stock)) for name, how, ours, stock in sorted(rows)}


@functools.cache
def codecs() -> dict[str, str]:
    """The file of each codec that the engine takes from a shared library. The others are frozen."""
    if system() != "linux":
        return {}
    files = {codec: _file_of(name) for codec, name in _CODECS.items() if hasattr(_library, name)}
    return {codec: file for codec, file in files.items() if file != _file_of("MXGetVersion")}


def _file_of(function_name: str) -> str:
    found = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the file's name.
    ctypes.CDLL(None).dladdr(_library[function_name], found)
    return os.path.realpath(os.fsdecode(found[0] or b""))


def nccl_available() -> bool | None:
    """Whether a real NCCL is behind libmxnet-nccl, which only the CUDA builds link."""
    return bool(_library.mxnccl_available()) if hasattr(_library, "mxnccl_available") else None


@functools.cache
def description() -> Description | None:
    root = prefix.bundle() or os.path.dirname(os.path.dirname(os.path.realpath(path())))
    file = os.path.join(root, "share", "mxnet", "engine.json")
    if _bridge() is None or not os.path.isfile(file):
        return None
    with open(file, encoding="utf-8") as stream:
        described: Description = json.load(stream)
    return described


def variant() -> str | None:
    """The start of the build string of the mxnet package, such as cuda117_mkl_nccl."""
    described = description()
    if described is None:
        return None
    return f"{described['device']}_{blas()}{'_nccl' if nccl_available() else ''}"
