"""The engine reports the BLAS and NCCL that it was compiled against; the variant decides now."""

from typing import Any

from ..base import MXNetError
from . import engine

_BLAS_OF_FEATURE = {
    "BLAS_OPEN": "openblas",
    "BLAS_ATLAS": "atlas",
    "BLAS_MKL": "mkl",
    "BLAS_APPLE": "accelerate",
}


def corrected(features: list[Any]) -> list[Any]:
    """Copies of the engine's mxnet.runtime.Feature structures that say what is really loaded."""
    truth: dict[str, bool] = {}
    if (blas := engine.blas()) is not None:
        truth = {feature: name == blas for feature, name in _BLAS_OF_FEATURE.items()}
    if (nccl := engine.nccl_available()) is not None:
        truth["NCCL"] = nccl
    return [type(each)(each._name, truth.get(each.name, each.enabled)) for each in features]


def nccl_install_line() -> str:
    """The command that installs the variant with NCCL that is nearest to this one."""
    variant = engine.variant() or ""
    if variant.startswith("cuda"):
        return f'conda install "mxnet=*={variant}_nccl_*"'
    return "conda install mxnet-cuda"


def require_kvstore(name: str) -> None:
    """Refuse an NCCL store without NCCL: the engine would create it, and fail at the first push."""
    # The engine matches parts of the lower-case name, and looks for "dist" first.
    if "nccl" not in name or "dist" in name or engine.blas() is None or engine.nccl_available():
        return
    raise MXNetError(
        f"The kvstore {name!r} needs NCCL, which this variant of MXNet does not have. Use the "
        "kvstore 'device', or, on x86-64 Linux with an NVIDIA driver, install a variant with NCCL "
        f"from the channel that this one came from:\n    {nccl_install_line()}"
    )
