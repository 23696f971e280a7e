"""The generic checks. Each takes a row and yields its trials, as (label, function)."""

import inspect
import re
from dataclasses import replace
from functools import partial

import mxnet as mx
import numpy as np

from . import calls
from .calls import NotApplicable, Pass, arrays_for, differentiable, forward, invoke, to_mxnet
from .comparing import assert_close, assert_gradients, assert_result_type, assert_results
from .mistakes import mistakes
from .platforms import AS_GPU, OUR_OPERATORS, PLACE
from .samples import as_sample
from .second_derivatives import second_derivative, widest_type

OLD = 10  # what a gradient array holds beforehand
BLOCKED_RANKS = (4, 3, 5)  # what convolutions give


def over(types, needs_gradient=False, samples=lambda row: row.samples):
    """Makes a check from a function of a row and one sample."""

    def decorate(trial):
        def check(row):
            for dtype in types(row):
                for number, sample in enumerate(samples(row)):
                    typed = sample.typed(dtype)
                    if not needs_gradient or differentiable(row, typed):
                        yield f"{dtype} sample {number}", partial(trial, row, typed)

        return check

    return decorate


def first_type(row):
    return row.types[:1]


def _values(row, sample):
    arrays = arrays_for(row, sample)
    results = forward(row, sample, arrays)
    assert_results(row, sample, results)
    assert_result_type(row, sample, results)
    for i, (x, after) in enumerate(zip(sample.inputs, calls.read(arrays), strict=True)):
        if i not in row.mutates:
            assert_close(after, x.values, f"after the call, input {i}", exact=True)


def _gradient(row, sample, train=True, make=to_mxnet, **how):
    recorded = Pass(row, sample, train=train, **how)
    assert_results(row, sample, recorded.results, train)
    assert_gradients(row, sample, recorded.heads, recorded.backward(make=make), train)


def no_gradient(row):
    """An opt-out must not hide a wrong gradient."""

    @over(first_type, needs_gradient=True)
    def raises_or_is_right(row, sample):
        try:
            recorded = Pass(row, sample)
            gradients = recorded.backward() if recorded.outputs else None
        except mx.MXNetError:
            return
        if gradients is not None:
            assert_gradients(row, sample, recorded.heads, gradients)

    if row.no_gradient:
        trials = list(raises_or_is_right(replace(row, no_gradient="")))
        assert trials, f"{row.name} needs no opt-out: no input takes a gradient"
        yield from trials


def ours(row):
    def trial():
        from mxnet._conda.engine import operators

        sample, before = row.samples[0].typed(row.types[0]), operators()
        names = calls.operators_called(row, sample)
        after = operators()
        if PLACE == "win32" and after and not names & after.keys():
            raise NotApplicable
        assert any(after[name].ours > before[name].ours for name in names & after.keys()), (
            f"our code did not run for {sorted(names)}"
        )

    if row.ours and OUR_OPERATORS and not AS_GPU:
        yield "ran", trial


def _assert_requests(row, sample, plans, written, run=invoke):
    for plan in plans:
        initial = np.nan if set(plan) == {"write"} else OLD
        gradients = Pass(row, sample, plan, initial, run=run).backward()
        for i, (request, actual, new) in enumerate(zip(plan, gradients, written, strict=True)):
            expected = {"write": new, "add": new + OLD, "null": np.full_like(new, OLD)}[request]
            assert_close(actual, expected, f"with {'/'.join(plan)}, gradient {i}")


def _each_frozen(count, others):
    return [[("null" if i == j else others) for i in range(count)] for j in range(count)][
        : count if count > 1 else 0
    ]


def requests(plans):
    @over(first_type, needs_gradient=True)
    def check(row, sample):
        if not (chosen := plans(len(differentiable(row, sample)))):
            raise NotApplicable
        _assert_requests(row, sample, chosen, Pass(row, sample).backward())

    return check


@over(first_type, needs_gradient=True)
def twice(row, sample):
    recorded = Pass(row, sample)
    first, second = recorded.backward(retain=True), recorded.backward()
    for i, pair in enumerate(zip(second, first, strict=True)):
        assert_close(*pair, f"the second time, gradient {i}")
    for i, pair in enumerate(zip(calls.read(recorded.outputs), recorded.results, strict=False)):
        assert_close(*pair, f"after backward, result {i}", exact=True)


def _outputs_like(row, sample):
    """Arrays for out=, full of what no result holds."""
    parameters = inspect.signature(row.call or calls.function_of(row)).parameters
    generated = not row.call and not row.is_numpy and "kwargs" in parameters
    if "out" in sample.kwargs or not ("out" in parameters or generated):
        raise NotApplicable
    outputs = invoke(row, sample, arrays_for(row, sample))
    if not outputs or any(getattr(y, "stype", None) != "default" for y in outputs):
        raise NotApplicable
    return [np.full_like(y, np.nan if y.dtype.kind == "f" else 77) for y in calls.read(outputs)]


def _assert_written(row, sample, arrays, outputs):
    invoke(row, sample, arrays, out=outputs if len(outputs) > 1 else outputs[0])
    assert_results(row, sample, calls.read(outputs + [arrays[i] for i in row.mutates]))


def _may_share(row, sample, output):
    return [
        (i, x.values)
        for i, x in enumerate(sample.inputs)
        if x.stype == "default" and x.values.dtype == output.dtype and i not in row.mutates
        if x.values.size and output.size
    ]


@over(first_type)
def out(row, sample):
    outputs = [to_mxnet(row, blank) for blank in _outputs_like(row, sample)]
    _assert_written(row, sample, arrays_for(row, sample), outputs)


@over(first_type)
def inplace(row, sample):
    first, *others = _outputs_like(row, sample)
    shared = [i for i, values in _may_share(row, sample, first) if values.shape == first.shape]
    if not shared:
        raise NotApplicable
    for i in shared:
        arrays = arrays_for(row, sample)
        _assert_written(row, sample, arrays, [arrays[i], *(to_mxnet(row, y) for y in others)])


def _views_of_one_array(row, values, *places):
    """`values` lie one element into the array. Each place is a start and a shape."""
    flat = np.ones(values.size + max(int(np.prod(shape)) for _, shape in places) + 2, values.dtype)
    flat[1 : 1 + values.size] = values.ravel()
    memory = to_mxnet(row, flat).as_nd_ndarray()
    parts = [(memory[start : start + int(np.prod(shape))], shape) for start, shape in places]
    return [calls.for_row(row, part).reshape(shape) for part, shape in parts]


@over(first_type)
def overlap(row, sample):
    first, *others = _outputs_like(row, sample)
    if not (shared := _may_share(row, sample, first)):
        raise NotApplicable
    for i, values in shared:
        for start in (0, 1, 2):
            arrays = arrays_for(row, sample)
            arrays[i], output = _views_of_one_array(
                row, values, (1, values.shape), (start, first.shape)
            )
            _assert_written(row, sample, arrays, [output, *(to_mxnet(row, y) for y in others)])


def _as_view(row, values):
    if not values.size:
        return to_mxnet(row, values)
    return _views_of_one_array(row, values, (1, values.shape))[0]


def _suits_convolution(values):
    """oneDNN blocks the channels only if they fill its vectors."""
    suits = values.ndim in BLOCKED_RANKS and values.size and values.shape[1] % 16 == 0
    return suits and values.dtype == "float32" and np.isfinite(values).all()


def _blocked(row, values):
    """A convolution leaves its result in a layout of oneDNN's, even one that changes nothing."""
    if not _suits_convolution(values):
        return to_mxnet(row, values)
    channels, kernel = values.shape[1], (1,) * (values.ndim - 2)
    weights = mx.nd.array(np.eye(channels).reshape(channels, channels, *kernel))
    result = mx.nd.Convolution(
        mx.nd.array(values), weights, kernel=kernel, num_filter=channels, no_bias=True
    )
    return calls.for_row(row, result)


def _blocked_view(row, values):
    if not _suits_convolution(values):
        return to_mxnet(row, values)
    whole = _blocked(row, np.concatenate([values[:1] + 1, values])).as_nd_ndarray()
    return calls.for_row(row, whole[1:])


def _assert_on(row, sample, make):
    def arrays():
        return [
            make(row, x.values) if x.stype == "default" else to_mxnet(row, x.values, x.stype)
            for x in sample.inputs
        ]

    assert_results(row, sample, forward(row, sample, arrays()))
    if differentiable(row, sample):
        gradients = Pass(row, sample, arrays=arrays()).backward(make=make)
        for i, pair in enumerate(zip(gradients, Pass(row, sample).backward(), strict=True)):
            assert_close(*pair, f"gradient {i}")


@over(first_type)
def views(row, sample):
    if not sample.inputs:
        raise NotApplicable
    _assert_on(row, sample, _as_view)


def _with_16_channels(sample, rank):
    """A guess at a sample that can be blocked, which the operator may not accept."""
    shapes = [x.values.shape for x in sample.inputs]
    if images := [shape for shape in shapes if len(shape) == rank]:
        shapes = [[16 if n == images[0][1] else n for n in shape] for shape in shapes]
    else:
        shapes = [(2, 16, 3, 2, 2)[:rank] if shape == shapes[0] else shape for shape in shapes]

    def grown(x, shape):
        values = np.resize(x.values, shape)
        if x.differentiable:  # no ties
            values = values * np.linspace(0.9, 1, values.size, dtype="float32").reshape(shape)
        return replace(x, values=np.asarray(values))

    return sample.with_inputs(map(grown, sample.inputs, shapes))


def _blockable(row, sample, rank):
    """The sample, or one like it, with an input of that rank that can be blocked; or None."""

    def suits(sample):
        dense = (x.values for x in sample.inputs if x.stype == "default")
        return any(values.ndim == rank and _suits_convolution(values) for values in dense)

    if suits(sample):
        return sample
    sample = _with_16_channels(sample, rank)
    if not suits(sample) or sum(x.values.size for x in sample.inputs) > 20_000:
        return None
    try:
        if row.reference:
            sample.apply(row.reference)
        results = forward(row, sample)
    except Exception:
        return None  # the guess is no valid call
    assert_results(row, sample, results)
    return sample


def blocked(row):
    def trial(sample, rank):
        if not (suited := _blockable(row, sample.typed("float32"), rank)):
            raise NotApplicable
        _assert_on(row, suited, _blocked)
        _assert_on(row, suited, _blocked_view)

    for number, sample in enumerate(row.samples + row.large if "float32" in row.types else []):
        for rank in BLOCKED_RANKS:
            yield f"sample {number} with {rank} axes", partial(trial, sample, rank)


def graph(**flags):
    @over(first_type)
    def check(row, sample):
        run = calls.hybridized(row, sample, **flags)
        for _ in range(2):
            assert_results(row, sample, forward(row, sample, run=run))
        if count := len(differentiable(row, sample)):
            plans = [["write"] * count, ["add"] * count]
            plans += _each_frozen(count, "add")[:1] + _each_frozen(count, "write")[1:]
            _assert_requests(row, sample, plans, Pass(row, sample).backward(), run)

    return check


@over(first_type, samples=lambda row: [] if row.is_numpy else row.samples[:1])
def bound(row, sample):
    symbol, chosen = calls.symbol_for(row, sample), differentiable(row, sample)
    arrays = {f"x{i}": array for i, array in enumerate(arrays_for(row, sample))}
    gradients = {f"x{i}": to_mxnet(row, np.full_like(sample.inputs[i].values, OLD)) for i in chosen}
    executor = symbol.bind(mx.cpu(), arrays, gradients or None, "add", aux_states=arrays)
    if row.random:
        mx.random.seed(1)
    outputs = executor.forward(is_train=bool(chosen))
    results = calls.read(outputs + [arrays[f"x{i}"] for i in row.mutates])
    assert_results(row, sample, results, train=bool(chosen))
    if chosen:
        executor.backward([to_mxnet(row, head) for head in calls.head_gradients(outputs)])
        added = calls.read(list(gradients.values()))
        for i, (actual, new) in enumerate(zip(added, Pass(row, sample).backward(), strict=True)):
            assert_close(actual, new + OLD, f"gradient {i}")


@over(first_type, samples=lambda row: row.samples[:1] + row.large)
def threads(row, sample):
    _values(row, sample)
    if differentiable(row, sample):
        _gradient(row, sample)


def bad(row):
    def trial(case):
        expected = case.error or mx.MXNetError
        try:
            forward(row, as_sample(case.sample).typed(row.types[0]))
        except expected as error:
            assert re.search(case.match, str(error)), f"the message is: {error}"
        else:
            raise AssertionError("nothing was raised")

    for number, case in enumerate(row.bad):
        yield str(number), partial(trial, case)


CHECKS = {
    "values": over(first_type)(_values),
    "ours": ours,
    "types": over(lambda row: row.types[1:])(_values),
    "gradient": over(lambda row: row.types, needs_gradient=True)(_gradient),
    "second": over(widest_type, needs_gradient=True)(second_derivative),
    "no-gradient": no_gradient,
    "write": requests(lambda count: [["write"] * count]),
    "add": requests(lambda count: [["add"] * count]),
    "null": requests(lambda count: _each_frozen(count, "write") + _each_frozen(count, "add")),
    "twice": twice,
    "predict": over(first_type, needs_gradient=True)(partial(_gradient, train=False)),
    "out": out,
    "inplace": inplace,
    "overlap": overlap,
    "views": views,
    "blocked": blocked,
    "hybrid": graph(),
    "static": graph(static_alloc=True, static_shape=True),
    "bound": bound,
    "threads": threads,
    "bad": bad,
    "mistakes": mistakes,
}
