"""A second derivative agrees with central differences of the first, or it raises."""

from dataclasses import replace

import mxnet as mx
import numpy as np

from .calls import NotApplicable, arrays_for, differentiable, for_row, invoke, read, to_mxnet


def widest_type(row):
    return sorted({"float32", "float64"} & set(row.types))[-1:]


def _recorded_gradients(row, sample):
    """Through a later operator, so that the result's gradient depends on the inputs too."""
    arrays = arrays_for(row, sample)
    variables = [arrays[i] for i in differentiable(row, sample)]
    for variable in variables:
        variable.attach_grad()
    with mx.autograd.record():
        outputs = [y for y in invoke(row, sample, arrays) if np.dtype(y.dtype).kind == "f"]
        if not outputs:
            raise NotApplicable
        later = [(mx.np if row.is_numpy else mx.nd).sin(y) for y in outputs]
        gradients = mx.autograd.grad(later, variables, create_graph=True)
    return [for_row(row, gradient) for gradient in gradients], variables


def second_derivative(row, sample):
    chosen, rng = differentiable(row, sample), np.random.default_rng(3)
    points = {i: sample.inputs[i].values for i in chosen}
    weights = [np.array(rng.uniform(0.5, 1, x.shape), x.dtype) for x in points.values()]
    try:
        gradients, variables = _recorded_gradients(row, sample)
        mx.autograd.backward(gradients, [to_mxnet(row, weight) for weight in weights])
        found = read([variable.grad for variable in variables])
    except mx.MXNetError:
        raise NotApplicable from None
    step, tolerance = (1e-6, 1e-5) if weights[0].dtype == "float64" else (2e-3, 1e-2)

    def total(which, change):
        inputs = list(sample.inputs)
        moved = np.asarray(points[which] + change, points[which].dtype)
        inputs[which] = replace(inputs[which], values=moved)
        first = read(_recorded_gradients(row, sample.with_inputs(inputs))[0])
        return sum((w * g).sum(dtype="float64") for w, g in zip(weights, first, strict=True))

    for which, gradient in zip(chosen, found, strict=True):
        direction = rng.uniform(0.5, 1, gradient.shape)
        slope = (total(which, step * direction) - total(which, -step * direction)) / (2 * step)
        terms = gradient * direction
        assert abs(terms.sum() - slope) <= tolerance * (1 + abs(terms).sum()), (
            f"second derivative {which} gives the slope {terms.sum():.8g}, not {slope:.8g}"
        )
