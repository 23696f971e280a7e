"""Loops, conditionals and operators written in Python. In a graph each is one operator."""

import mxnet as mx
import numpy as np

from operators import Row, Sample, constant, real


def scan(F, steps, state, weight):
    def step(x, states):
        new = F.tanh(x * weight + states[0])
        return 2 * new, [new]

    outputs, states = F.contrib.foreach(step, steps, [state])
    return [outputs, *states]


def scan_reference(steps, state, weight):
    states = [state := np.tanh(x * weight + state) for x in steps]
    return 2 * np.stack(states), state


def repeat(F, count, x, weight, max_iterations):
    def step(count, x):
        return [], [count - 1, F.sin(x) * weight]

    return F.contrib.while_loop(lambda count, x: count > 0, step, [count, x], max_iterations)[1][1]


def repeat_reference(count, x, weight, max_iterations):
    for _ in range(min(int(count[0]), max_iterations)):
        x = np.sin(x) * weight
    return x


def either(F, flag, a, b, both):
    if F is mx.nd:  # a Python `if` would leave one input out of the recording
        return F.contrib.cond(flag > 0, lambda: a * both + 0 * b, lambda: F.sin(b) + both + 0 * a)
    return F.contrib.cond(flag > 0, lambda: a * both, lambda: F.sin(b) + both)


class Cube(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] ** 3)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 3 * in_data[0] * in_data[0] * out_grad[0])


@mx.operator.register("cube")
class CubeProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Cube()


ROWS = [
    Row("nd.contrib.foreach", scan_reference, [(real(3, 2), real(2), real(2, seed=1))], call=scan),
    Row(
        "nd.contrib.while_loop",
        repeat_reference,
        [Sample(constant([n]), real(3), real(3, seed=1), max_iterations=3) for n in (2.0, 5.0)],
        call=repeat,
    ),
    Row(
        "nd.contrib.cond",
        lambda flag, a, b, both: a * both if flag > 0 else np.sin(b) + both,
        [(constant([flag]), *(real(3, seed=i) for i in range(3))) for flag in (1.0, -1.0)],
        call=either,
    ),
    Row("nd.Custom", lambda x, op_type: x**3, [Sample(real(2, 3), op_type="cube")]),
]
