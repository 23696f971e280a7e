"""Functions that `mxnet.numpy` borrowed from NumPy, and NumPy has since removed."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

if np.lib.NumpyVersion(np.__version__).major >= 2:
    from numpy.lib.array_utils import normalize_axis_tuple

    trapz = np.trapezoid
else:
    normalize_axis_tuple = vars(np.core.numeric)["normalize_axis_tuple"]
    trapz = vars(np)["trapz"]

__all__ = ["alltrue", "financial", "in1d", "msort", "normalize_axis_tuple", "trapz"]


def alltrue(a: Any, *args: Any, **kwargs: Any) -> Any:
    """Test whether all elements are true. The same as `all`."""
    return np.all(a, *args, **kwargs)


def in1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False, **kwargs: Any
) -> Any:
    """Test whether each element of the flattened `ar1` is in `ar2`."""
    return np.isin(ar1, ar2, assume_unique, invert, **kwargs).reshape(-1)


def msort(a: Any) -> Any:
    """Return a copy sorted along the first axis."""
    return np.sort(a, axis=0)


def financial(name: str) -> Callable[..., NoReturn]:
    """Stand in for a financial function, and say where it went."""
    message = f"NumPy no longer has {name}. Use numpy_financial.{name}, from numpy-financial."

    def moved(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(message)

    moved.__name__ = moved.__qualname__ = name
    moved.__doc__ = message
    return moved
