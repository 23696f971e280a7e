"""Arrays for `NDArrayIter`."""

from typing import Any

import mxnet.ndarray as nd
import numpy as np


def from_values(values: Any) -> Any:
    """In float32, as layers and losses expect, unless that would round an integer."""
    given = np.asarray(values) if isinstance(values, np.ndarray | list | tuple) else None
    if given is None or given.dtype.kind not in "iu" or given.itemsize < 4:
        return nd.array(values)
    if given.size and given.max() > np.iinfo("int64").max:
        raise OverflowError("an integer does not fit int64")
    with np.errstate(invalid="ignore"):
        is_exact = (given.astype("float32").astype(given.dtype) == given).all()
    return nd.array(
        given, dtype="float32" if is_exact and given.max(initial=0) < 2**31 - 1 else "int64"
    )
