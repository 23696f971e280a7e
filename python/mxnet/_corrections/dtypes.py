"""The name of bfloat16, which NumPy lacks."""

from typing import Any

import numpy as np

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def named(dtype: Any) -> Any:
    """Turn "bfloat16" into the type that MXNet uses for it, and leave anything else alone."""
    return BFLOAT16 if isinstance(dtype, str) and dtype == "bfloat16" else dtype


def needs_rounding(source: Any, dtype: Any) -> bool:
    """Tell whether NumPy would take the numbers of `source` for the bits of bfloat16."""
    dtype = named(dtype)
    if not isinstance(dtype, np.dtype) or dtype != BFLOAT16 or hasattr(source, "asnumpy"):
        return False
    return np.asarray(source).dtype not in (BFLOAT16, np.uint16)


def key(dtype: Any) -> Any:
    """Give the key of a type in MXNet's table of them."""
    dtype = np.dtype(named(dtype))
    return dtype if dtype.names and dtype == BFLOAT16 else dtype.type


def readable(values: Any) -> Any:
    """Widen bfloat16, whose bits are the upper half of a float32's."""
    if values.dtype != BFLOAT16:
        return values
    return (values["bfloat16"].astype(np.uint32) << np.uint32(16)).view(np.float32)
