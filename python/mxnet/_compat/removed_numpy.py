"""What `mxnet.numpy` borrowed from NumPy, and NumPy has since removed."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

if np.lib.NumpyVersion(np.__version__).major >= 2:
    from numpy.lib.array_utils import normalize_axis_tuple as normalize_axis_tuple

    trapz = np.trapezoid
else:
    normalize_axis_tuple = vars(np.core.numeric)["normalize_axis_tuple"]
    trapz = vars(np)["trapz"]


def _respelt(function: Callable[..., Any], **new_names: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{new_names.get(key, key): value for key, value in kwargs.items()})

    return call


histogram2d = _respelt(np.histogram2d, normed="density")
histogramdd = _respelt(np.histogramdd, normed="density")
nanpercentile = _respelt(np.nanpercentile, interpolation="method")
nanquantile = _respelt(np.nanquantile, interpolation="method")


def corrcoef(
    x: Any, y: Any = None, rowvar: bool = True, bias: Any = None, ddof: Any = None, **kwargs: Any
) -> Any:
    """Return Pearson's correlation coefficients. `bias` and `ddof` never had an effect."""
    return np.corrcoef(x, y, rowvar, **kwargs)


def lstsq(a: Any, b: Any, rcond: Any = "warn") -> Any:
    """Solve by least squares. The default `rcond` is NumPy 1's, the machine's precision."""
    return np.linalg.lstsq(a, b, -1 if rcond == "warn" else rcond)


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
