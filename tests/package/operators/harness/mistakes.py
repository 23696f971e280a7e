"""Tries each kind of ordinary mistake on every argument. Any answer or timely error will do."""

import warnings
from dataclasses import replace
from functools import partial

import mxnet as mx
import numpy as np

from . import calls
from .comparing import accuracy_of, assert_close
from .samples import Sample

FAR = 2**26  # an index that leaves the heap


def _resized(values, axis, length):
    shape = list(values.shape)
    shape[axis] = length
    return np.resize(values, shape)


def _wrong_arrays(values):
    for axis in sorted({0, values.ndim - 1} if values.ndim else ()):
        yield f"empty axis {axis}", _resized(values, axis, 0)
        yield f"longer axis {axis}", _resized(values, axis, 40 * values.shape[axis] + 1)
        if values.shape[axis] > 1:
            yield f"shorter axis {axis}", _resized(values, axis, 1)
    if values.ndim and values.size:
        yield "one axis fewer", np.asarray(values[0])
    yield "one axis more", values[None]
    yield "another type", values.astype("int32" if values.dtype.kind == "f" else "float32")
    yield "zeros", np.zeros_like(values)
    if values.dtype.kind in "fi":
        yield "negative", np.full_like(values, -1)
    if values.dtype.kind in "fi" and values.itemsize >= 4:
        yield "far above", np.full_like(values, FAR)
        yield "far below", np.full_like(values, -FAR)
    if values.dtype.kind == "f":
        yield "nan", np.full_like(values, np.nan)


def _wrong_values(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [0, -1, -100, 100]
    if isinstance(value, float):
        return [0.0, -1.0, np.nan, np.inf]
    if isinstance(value, str):
        return ["", "wrong"]
    if type(value) in (tuple, list) and value:
        kind, (first, *rest), (*front, last) = type(value), value, value
        changed = [[wrong, *rest] for wrong in _wrong_values(first)]
        changed += [[*front, wrong] for wrong in _wrong_values(last) if front]
        return [kind(items) for items in ([], front, [*value, last], *changed)]
    return []


def _label(value):
    if type(value) in (tuple, list):
        return f"({','.join(map(_label, value))})"
    return repr(value) if isinstance(value, int | float | str | None) else "array"


def _with_arrays(sample, arrays):
    return sample.with_inputs(
        replace(x, values=values) for x, values in zip(sample.inputs, arrays, strict=True)
    )


def _array_mistakes(sample):
    arrays = [x.values for x in sample.inputs]
    for i, values in enumerate(arrays):
        for kind, wrong in _wrong_arrays(values):
            yield f"input {i} {kind}", _with_arrays(sample, [*arrays[:i], wrong, *arrays[i + 1 :]])
    # These keep the inputs consistent with each other, and so get past shape and type inference.
    if len(arrays) > 1 or any(values.ndim > 2 for values in arrays):
        for length in sorted({length for values in arrays for length in values.shape}):
            shapes = [[0 if n == length else n for n in values.shape] for values in arrays]
            emptied = [np.resize(*pair) for pair in zip(arrays, shapes, strict=True)]
            yield f"empty axes of length {length}", _with_arrays(sample, emptied)
    if len(arrays) > 1:
        integers = [values.astype("int32") for values in arrays]
        yield "integers", _with_arrays(sample, integers)
        yield "integer zeros", _with_arrays(sample, [*integers[:-1], 0 * integers[-1]])
        yield "last argument missing", Sample(*sample.args[:-1], **sample.kwargs)


def _value_mistakes(sample, seen):
    integers = _with_arrays(sample, [x.values.astype("int32") for x in sample.inputs])
    for key, value in [*enumerate(sample.args), *sample.kwargs.items()]:
        if (key, type(value)) in seen:
            continue
        seen.add((key, type(value)))

        def changed(base, wrong, key=key):
            if isinstance(key, str):
                return Sample(*base.args, **{**base.kwargs, key: wrong})
            return Sample(*base.args[:key], wrong, *base.args[key + 1 :], **base.kwargs)

        for label, wrong in {_label(wrong): wrong for wrong in _wrong_values(value)}.items():
            yield f"argument {key}={label}", changed(sample, wrong)
        if type(value) in (int, float) and sample.inputs:
            yield f"argument {key}=0 with integers", changed(integers, 0)


def _assert_empty_follows_numpy(row, sample, results):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            wanted = calls.as_list(sample.apply(row.reference))
    except Exception:
        return  # NumPy has no answer either
    for i, (actual, expected) in enumerate(zip(results, wanted, strict=False)):
        if expected is not None and np.size(expected):
            assert_close(actual, expected, f"result {i}", accuracy_of(row))


def _survive(row, sample, empty):
    def attempt(call):
        """What the call returned, as NumPy arrays, or None if it was refused."""
        try:
            outputs = call()
        except Exception:
            return None
        try:
            return calls.read(outputs)
        except (mx.MXNetError, *row.late):
            return None

    def backward():
        arrays = calls.arrays_for(row, sample)
        chosen = [arrays[i] for i in calls.differentiable(row, sample)]
        for array in chosen:
            array.attach_grad()
        with mx.autograd.record():
            outputs = calls.invoke(row, sample, arrays)
        mx.autograd.backward(outputs)
        return [array.grad for array in chosen]

    results = attempt(lambda: calls.invoke(row, sample, calls.arrays_for(row, sample)))
    if results is not None:
        if calls.differentiable(row, sample):
            attempt(backward)
        if empty and row.reference and not row.normalise and mx.is_np_shape():
            _assert_empty_follows_numpy(row, sample, results)


def _survive_with_zero_sizes(row, sample):
    with mx.np_shape():
        _survive(row, sample, empty=True)


def mistakes(row):
    unseeded = replace(row, random=False)
    seen_values, seen_inputs = set(), set()
    for number, sample in enumerate(row.samples):
        sample = sample.typed(row.types[0])
        found = list(_value_mistakes(sample, seen_values))
        # A later sample adds its arrays only if they are of another number or storage.
        if (storage := tuple(x.stype for x in sample.inputs)) not in seen_inputs:
            seen_inputs.add(storage)
            found += _array_mistakes(sample)
        for kind, wrong in found:
            label, empty = f"sample {number} {kind}", "empty" in kind
            yield label, partial(_survive, unseeded, wrong, empty)
            # To mx.nd a length of zero means "unknown", unless NumPy's shapes are switched on.
            if empty and not row.is_numpy:
                yield f"{label} np_shape", partial(_survive_with_zero_sizes, unseeded, wrong)
