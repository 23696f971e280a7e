"""Decides whether results and gradients are right."""

from dataclasses import replace

import mxnet as mx
import numpy as np

from .calls import as_list, differentiable, forward

TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-11, "rounded": 1e-6}
SLOPE_TOLERANCES = {"float16": 2e-2, "float32": 2e-4, "float64": 1e-6}


def accuracy_of(row):
    return row.accuracy and row.accuracy.like


def assert_close(actual, expected, what, *coarser, exact=False):
    """Floats may differ by a fraction of the largest finite value. Other types must be equal.

    The fraction is that of their type, or of the coarsest of the other types that are given.
    """
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.ndim == 0 and actual.shape == (1,) and not mx.util.is_np_array():
        actual = actual.reshape(())  # mx.nd has no scalars
    assert actual.shape == expected.shape, f"{what} has shape {actual.shape}, not {expected.shape}"
    with np.errstate(all="ignore"):
        if actual.dtype.kind == "f":
            tolerance = (
                0 if exact else max(TOLERANCES.get(t, 0) for t in (actual.dtype.name, *coarser))
            )
            wanted = expected.astype(actual.dtype).astype("float64")
            limit = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            right = (abs(actual - wanted) <= limit) | (actual == wanted)
            right |= np.isnan(actual) & np.isnan(wanted)
        else:
            right = actual == (
                expected.astype(actual.dtype) if expected.dtype.kind == "i" else expected
            )
    if not right.all():
        at = tuple(np.argwhere(~right)[0].tolist())
        raise AssertionError(
            f"{what}{list(at)} is {actual[at]}, not {expected[at]}"
            f" ({(~right).sum()} of {right.size} differ)"
        )


def reference_of(row, train):
    return (train and row.training) or row.reference


def type_under_test(sample):
    return next((x.values.dtype.name for x in sample.inputs if x.dtype is None), None)


def assert_results(row, sample, results, train=False):
    if row.holds:
        assert sample.apply(row.holds, results), "the property does not hold"
    if not reference_of(row, train):
        return
    wanted = as_list(sample.apply(reference_of(row, train)))
    assert len(results) == len(wanted), f"there are {len(results)} results, not {len(wanted)}"
    # Normalising may widen a result, but not make it more accurate.
    coarsest = results[0].dtype.name if row.normalise else type_under_test(sample)
    if coarsest == "float64" and sample.has_inexact_parameter():
        coarsest = "rounded"
    if row.normalise:
        results, wanted = as_list(row.normalise(*results)), as_list(row.normalise(*wanted))
    for i, (actual, expected) in enumerate(zip(results, wanted, strict=True)):
        if expected is not None:
            assert_close(actual, expected, f"result {i}", accuracy_of(row), coarsest)


def assert_result_type(row, sample, results):
    wanted = type_under_test(sample)
    if row.returns:
        wanted = row.returns(wanted) if callable(row.returns) else row.returns
    if wanted:
        assert results[0].dtype == wanted, f"the result is {results[0].dtype}, not {wanted}"


def _moved_results(row, sample, train):
    """A function from float64 inputs to results, a step that suits it, and its accuracy."""
    if reference_of(row, train) and not row.normalise:
        return lambda arrays: sample.apply(reference_of(row, train), arrays=arrays), 1e-6, 0
    wide = "float64" in row.types

    def run(arrays):
        moved = sample.with_inputs(
            replace(x, values=a).typed("float64" if wide else "float32")
            for x, a in zip(sample.inputs, arrays, strict=True)
        )
        with mx.autograd.train_mode() if train else mx.autograd.predict_mode():
            return forward(row, moved)

    return (run, 1e-6, 0) if wide else (run, 2e-3, 1e-2)


def assert_gradients(row, sample, heads, gradients, train=True):
    """By central differences, along three directions for each input."""
    chosen = differentiable(row, sample)
    heads_type, heads = heads[0].dtype.name, [head.astype("float64") for head in heads]
    if row.gradient:
        wanted = as_list(sample.apply(row.gradient, heads))
        for i, actual, expected in zip(chosen, gradients, wanted, strict=True):
            assert_close(actual, expected, f"gradient {i}", accuracy_of(row), heads_type)
        return
    run, step, accuracy = _moved_results(row, sample, train)
    rng = np.random.default_rng(2)

    def loss(which, change):
        arrays = [x.widened for x in sample.inputs]
        arrays[which] = np.asarray(arrays[which] + change)
        pairs = zip(heads, as_list(run(arrays)), strict=False)
        return sum((w.ravel() * np.ravel(y)).sum() for w, y in pairs if y is not None)

    for i, gradient in zip(chosen, gradients, strict=True):
        shape = sample.inputs[i].values.shape
        tolerance = max(SLOPE_TOLERANCES[gradient.dtype.name], accuracy)
        # Under random signs alone, an offset or a wrong factor mostly cancels.
        for signs in (rng.choice([-1, 1], shape), 1, np.where(gradient < 0, -1, 1)):
            direction = rng.uniform(0.5, 1, shape) * signs
            if sample.inputs[i].symmetric:
                direction = direction + np.swapaxes(direction, -1, -2)
            slope = (loss(i, step * direction) - loss(i, -step * direction)) / (2 * step)
            terms = gradient * direction
            assert abs(terms.sum() - slope) <= tolerance * (1 + np.abs(terms).sum()) < np.inf, (
                f"gradient {i} gives the slope {terms.sum():.8g}, not {slope:.8g}"
            )
