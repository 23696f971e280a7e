"""Give NumPy back the names that it removed, for old code that still uses them.

This changes the `numpy` module for the whole process, so it happens only when asked for: by
`mxnet.numpy_aliases.restore()`, or by importing MXNet with `MXNET_NUMPY_ALIASES=1`.
"""

import math
import os
from typing import Any

import numpy as np

from ._compat import removed_numpy

_VARIABLE = "MXNET_NUMPY_ALIASES"


def _asscalar(a: Any) -> Any:
    return a.item()


def _asfarray(a: Any, dtype: Any = np.float64) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def _aliases() -> dict[str, Any]:
    by_names = {
        "bool": bool,
        "complex": complex,
        "float": float,
        "int long": int,
        "object": object,
        "str unicode": str,
        "bool8": np.bool_,
        "bytes0 string_": np.bytes_,
        "cfloat complex_": np.complex128,
        "clongfloat longcomplex": np.clongdouble,
        "float_": np.float64,
        "int0": np.intp,
        "longfloat": np.longdouble,
        "object0": np.object_,
        "singlecomplex": np.complex64,
        "str0 unicode_": np.str_,
        "uint0": np.uintp,
        "void0": np.void,
        "Inf Infinity PINF infty": math.inf,
        "NAN NaN": math.nan,
        "NINF": -math.inf,
        "NZERO": -0.0,
        "PZERO": 0.0,
        "alltrue": np.all,
        "asfarray": _asfarray,
        "asscalar": _asscalar,
        "cumproduct": np.cumprod,
        "in1d": removed_numpy.in1d,
        "mat": np.asmatrix,
        "math": math,
        "msort": removed_numpy.msort,
        "product": np.prod,
        "round_": np.round,
        "row_stack": np.vstack,
        "sometrue": np.any,
        "trapz": removed_numpy.trapz,
        "typeDict": np.sctypeDict,
    }
    errors = {name: getattr(np.exceptions, name) for name in np.exceptions.__all__}
    return errors | {name: value for names, value in by_names.items() for name in names.split()}


def restore() -> None:
    """Add `np.float`, `np.int`, `np.Inf` and their like. A name that NumPy has is left alone."""
    for name, value in _aliases().items():
        vars(np).setdefault(name, value)


def restore_if_asked() -> None:
    """What `import mxnet` calls."""
    value = os.environ.get(_VARIABLE, "").strip()
    if value.lower() in ("1", "true", "yes", "on"):
        restore()
    elif value.lower() not in ("", "0", "false", "no", "off"):
        raise ValueError(f"{_VARIABLE} must be 1 or 0, not {value!r}")
