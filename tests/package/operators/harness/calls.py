"""Calls a row's operator: directly or in a graph, forward and backward."""

import contextlib
import json
from operator import attrgetter

import mxnet as mx
import numpy as np

from .engine_list import name_of


class NotApplicable(Exception):
    """The trial does not suit this row, and is not counted."""


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


@contextlib.contextmanager
def semantics(row):
    with mx.np_shape(row.is_numpy), mx.util.np_array(row.is_numpy):
        yield


def for_row(row, array):
    return array.as_np_ndarray() if row.is_numpy else array


def to_mxnet(row, values, stype="default"):
    if row.is_numpy:
        return mx.np.array(values, dtype=values.dtype)
    array = mx.nd.array(values, dtype=values.dtype)
    return array if stype == "default" else array.tostype(stype)


def arrays_for(row, sample):
    return [to_mxnet(row, x.values, x.stype) for x in sample.inputs]


def read(results):
    for result in results:
        if isinstance(result, mx.nd.sparse.BaseSparseNDArray):
            result.check_format()
    return [y.asnumpy() if isinstance(y, mx.nd.NDArray) else np.asarray(y) for y in results]


def function_of(row, symbolic=False):
    front_end = mx.sym if symbolic else mx if row.is_numpy else mx.nd
    if row.call:
        return lambda *args, **kwargs: row.call(front_end, *args, **kwargs)
    return attrgetter(row.name.split()[0].removeprefix("nd."))(front_end)


def invoke(row, sample, arrays, **extra):
    if row.random:
        mx.random.seed(1)
    args, kwargs = sample.filled(arrays)
    results = function_of(row)(*args, **kwargs, **extra)
    return [] if results is None else as_list(results)


def forward(row, sample, arrays=None, run=invoke):
    """The outputs, and then the inputs that the call changes, as NumPy arrays."""
    arrays = arrays_for(row, sample) if arrays is None else arrays
    return read(run(row, sample, arrays) + [arrays[i] for i in row.mutates])


def differentiable(row, sample):
    return [i for i, x in enumerate(sample.inputs) if x.differentiable and not row.no_gradient]


def head_gradients(outputs):
    """The same in every floating type."""
    rng = np.random.default_rng(1)
    return [np.array(rng.integers(32, 96, y.shape) / 64).astype(y.dtype) for y in outputs]


class Pass:
    """A recorded call, with gradient arrays that start out full of `initial`."""

    def __init__(self, row, sample, requests=None, initial=0, train=True, arrays=None, run=invoke):
        self.row, self.train = row, train
        arrays = arrays_for(row, sample) if arrays is None else arrays
        chosen = differentiable(row, sample)
        self.gradients = [
            to_mxnet(row, np.full_like(sample.inputs[i].values, initial)) for i in chosen
        ]
        requests = list(requests or ["write"] * len(chosen))
        mx.autograd.mark_variables([arrays[i] for i in chosen], self.gradients, requests)
        with mx.autograd.record(train_mode=train):
            self.outputs = run(row, sample, arrays)
        self.results = read(self.outputs + [arrays[i] for i in row.mutates])
        self.heads = head_gradients(self.results[: len(self.outputs)])

    def backward(self, retain=False, make=to_mxnet):
        heads = [make(self.row, head) for head in self.heads]
        mx.autograd.backward(self.outputs, heads, retain_graph=retain, train_mode=self.train)
        return read(self.gradients)


def symbol_for(row, sample, padded=()):
    """The inputs in `padded` become intermediate values, whose memory a graph may reuse."""
    if row.no_symbol:
        raise NotApplicable
    variables = [
        for_row(row, mx.sym.var(f"x{i}", stype=x.stype)) for i, x in enumerate(sample.inputs)
    ]
    args, kwargs = sample.filled(x * 1 if i in padded else x for i, x in enumerate(variables))
    groups = as_list(function_of(row, symbolic=True)(*args, **kwargs))
    groups = [group.as_nd_ndarray() for group in groups]
    return mx.sym.Group([group[i] for group in groups for i in range(len(group.list_outputs()))])


def hybridized(row, sample, **flags):
    """A stand-in for `invoke`. As in a Gluon block, inputs after the first are parameters."""
    dense = [i for i in differentiable(row, sample) if sample.inputs[i].stype == "default"]
    symbol = symbol_for(row, sample, padded=set(dense) - set(row.mutates))
    outputs = invoke(row, sample, arrays_for(row, sample))
    assert len(symbol) >= len(outputs), "the symbol has too few outputs"
    if not differentiable(row, sample):  # or the graph would ask for the operator's gradient
        symbol = [mx.sym.BlockGrad(output) for output in symbol]
    padded = [
        for_row(row, s) * 1 if np.dtype(y.dtype).kind == "f" else for_row(row, s)
        for s, y in zip(symbol, read(outputs), strict=False)
    ]
    symbol = (mx.sym.np._symbol.Group if row.is_numpy else mx.sym.Group)(padded)
    order = [int(name[1:]) for name in symbol.list_inputs()]
    if not order:
        raise NotApplicable
    flags |= {"data_indices": [0], "param_indices": list(range(1, len(order))), "inline_limit": 0}
    graph = mx.nd.CachedOp(symbol, list(flags.items()))

    def run(row, sample, arrays):
        if row.random:
            mx.random.seed(1)
        return as_list(graph(*(arrays[i] for i in order)))

    return run


def operators_called(row, sample):
    """The engine's own names for what a sample runs, directly or as a symbol."""
    arrays, register, names = arrays_for(row, sample), mx.nd.register, set()
    original = register._imperative_invoke

    def noting(handle, *rest):
        names.add(name_of(handle))
        return original(handle, *rest)

    register._imperative_invoke = noting
    try:
        # An operator has a row even if the row records a failure.
        with contextlib.suppress(Exception):
            read(invoke(row, sample, arrays))
    finally:
        register._imperative_invoke = original
    with contextlib.suppress(Exception):
        names |= {node["op"] for node in json.loads(symbol_for(row, sample).tojson())["nodes"]}
    return names - {"null"}
