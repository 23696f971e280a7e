"""The arguments of a call: arrays, which the checks vary, among plain values."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Input:
    values: np.ndarray
    dtype: str | None = None  # None follows the type under test
    gradient: bool = True
    stype: str = "default"
    symmetric: bool = False  # finite differences keep it so

    def typed(self, dtype):
        values = np.asarray(self.values)
        if self.dtype is None and self.gradient and np.dtype(dtype).kind != "f":
            # Scaled, so that fractions do not all become zero.
            values = np.round(3 * values)
            values = {"b": values > 0, "u": abs(values)}.get(np.dtype(dtype).kind, values)
        return replace(self, values=np.array(values, self.dtype or dtype))

    @property
    def differentiable(self):
        return self.gradient and self.values.dtype.kind == "f"

    @property
    def widened(self):
        """What the reference is given."""
        return self.values.astype(
            {"f": "float64", "b": "bool"}.get(self.values.dtype.kind, "int64")
        )


def real(*shape, low=-2.0, high=2.0, seed=0):
    """Distinct values in no order. If the range spans zero, they keep clear of it."""
    size = int(np.prod(shape))
    rng = np.random.default_rng([seed, *shape])
    values = low + (high - low) * (rng.permutation(size) + rng.uniform(0.2, 0.8, size)) / (
        size or 1
    )
    if low < 0 < high:
        values = 0.9 * values + 0.1 * np.where(values < 0, low, high)
    return values.reshape(shape)


def positive(*shape, seed=0):
    return real(*shape, low=0.5, high=2.0, seed=seed)


def constant(values, dtype=None):
    """An array that takes no gradient, such as labels."""
    return Input(np.asarray(values), dtype, gradient=False)


def indices(values, dtype="int32"):
    return constant(values, dtype)


def symmetric(values):
    return Input(values, symmetric=True)


def csr(values, gradient=False):
    return Input(np.asarray(values, "float64"), stype="csr", gradient=gradient)


def row_sparse(values, gradient=False):
    return Input(np.asarray(values, "float64"), stype="row_sparse", gradient=gradient)


def _map_inputs(function, value):
    if isinstance(value, np.ndarray):
        value = Input(value) if value.dtype == "float64" else constant(value, value.dtype.name)
    if isinstance(value, Input):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(_map_inputs(function, item) for item in value)
    if type(value) is dict:
        return {key: _map_inputs(function, item) for key, item in value.items()}
    return value


class Sample:
    """A float64 array follows the type under test and takes a gradient; others stay as they are."""

    def __init__(self, /, *args, **kwargs):
        self.inputs = []
        self.args, self.kwargs = _map_inputs(lambda x: self.inputs.append(x) or x, (args, kwargs))

    def filled(self, arrays):
        """The positional and keyword arguments, with `arrays` in place of the inputs."""
        remaining = iter(arrays)
        return _map_inputs(lambda _: next(remaining), (self.args, self.kwargs))

    def with_inputs(self, inputs):
        args, kwargs = self.filled(inputs)
        return Sample(*args, **kwargs)

    def typed(self, dtype):
        return self.with_inputs(x.typed(dtype) for x in self.inputs)

    def has_inexact_parameter(self):
        """Most operators keep their parameters in float32."""
        values = [*self.args, *self.kwargs.values()]
        values += [item for value in values if type(value) in (tuple, list) for item in value]
        with np.errstate(over="ignore"):
            return any(type(v) is float and float(np.float32(v)) != v for v in values)

    def apply(self, function, *first, arrays=None):
        """Calls a function of NumPy arrays."""
        args, kwargs = self.filled([x.widened for x in self.inputs] if arrays is None else arrays)
        with np.errstate(all="ignore"):
            return function(*first, *args, **kwargs)


def as_sample(value):
    if isinstance(value, Sample):
        return value
    return Sample(*value) if isinstance(value, tuple) else Sample(value)
