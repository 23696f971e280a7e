"""Compare an ONNX file in onnxruntime with the MXNet model that it came from."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from mxnet.base import MXNetError
from mxnet.ndarray import CachedOp
from numpy.typing import NDArray

from . import ConversionError
from .params import to_engine

Arrays = Mapping[str, NDArray[Any]]
# As fractions of an output's largest value. Far above rounding, so a failure means a real fault.
_TOLERANCE, _FLOAT16_TOLERANCE = 1e-3, 5e-2
_SAMPLER = re.compile(r'"op": "_(sample_|random_|npi_(normal|uniform|gamma|multinomial|choice))')


def check(path: str, symbol: Any, weights: Arrays, examples: Arrays) -> str:
    """What the comparison found, as a sentence. Raises if the two disagree."""
    try:
        onnxruntime = import_module("onnxruntime")
    except ImportError:
        return "Not checked: onnxruntime is not installed."
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        actual = session.run(
            None, {each.name: examples[each.name] for each in session.get_inputs()}
        )
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented as error:
        return f"Not checked: onnxruntime lacks an operator for this model's types ({error})"
    except Exception as error:  # Its errors have no narrower common class.
        raise ConversionError("onnxruntime cannot run the converted model") from error

    arrays = {**weights, **examples}
    try:
        expected = _run_mxnet(symbol, arrays)
    except MXNetError as error:
        raise ConversionError(
            "for the check (see --no-check), MXNet cannot run the model"
        ) from error
    has_float16 = any(array.dtype == np.float16 for array in arrays.values())
    tolerance = _FLOAT16_TOLERANCE if has_float16 else _TOLERANCE
    largest_difference, largest_value, compared, skipped = 0.0, 0.0, 0, []
    for index, name in enumerate(symbol.list_outputs()):
        ours, theirs = expected[index], actual[index]
        if ours.shape != theirs.shape:
            raise ConversionError(f"{name} is {ours.shape} in MXNet but {theirs.shape} in ONNX")
        if _SAMPLER.search(symbol[index].tojson()):
            skipped.append(name)
            continue
        scale = float(np.abs(ours[np.isfinite(ours)]).max(initial=0))
        difference = _difference(ours, theirs.astype(np.float64))
        if difference > tolerance * scale + np.finfo(np.float32).eps:
            raise ConversionError(
                f"onnxruntime's {name} differs from MXNet's by {difference:.3g}, in values up to "
                f"{scale:.3g}. Near ties can cause that: try real inputs with --examples, "
                "or pass --no-check"
            )
        largest_difference = max(largest_difference, difference)
        largest_value = max(largest_value, scale)
        compared += int(np.isfinite(ours).sum())

    found = "Not checked: there is no finite, repeatable output value."
    if compared:
        found = (
            f"Checked with onnxruntime: the largest difference is {largest_difference:.3g}, "
            f"in values up to {largest_value:.3g}."
        )
    if skipped:
        found += f" Random outputs were compared by shape only: {', '.join(skipped)}."
    return found


def _run_mxnet(symbol: Any, arrays: Arrays) -> list[NDArray[np.float64]]:
    given = {name: arrays[name] for name in symbol.list_inputs() if name in arrays}
    if labels := set(symbol.list_inputs()) - given.keys():
        shapes = symbol.infer_shape(**{name: array.shape for name, array in given.items()})[0]
        dtypes = symbol.infer_type(**{name: array.dtype for name, array in given.items()})[0]
        for name, shape, dtype in zip(symbol.list_arguments(), shapes, dtypes, strict=True):
            if name in labels:
                given[name] = np.zeros(shape, dtype)
    result = CachedOp(symbol)(*(to_engine(given[name]) for name in symbol.list_inputs()))
    outputs = result if isinstance(result, list) else [result]
    return [output.asnumpy().astype(np.float64) for output in outputs]


def _difference(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    """Infinite where only one of the two is NaN."""
    unequal = (a != b) & ~(np.isnan(a) & np.isnan(b))
    gaps = np.abs(a[unequal] - b[unequal])
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))
