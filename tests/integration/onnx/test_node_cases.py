"""The onnx package's own node tests: each agrees, at its own tolerance, or is refused at import."""

import collections
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

# How many agree with onnx 1.24, so that no refusal creeps in. Later releases only add cases.
AGREEING = {"inputs": 850, "constants": 705}
# The expected numbers are one generator's draws.
RANDOM = "test_bernoulli"


@pytest.fixture(scope="module")
def cases():
    state = np.random.get_state()
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        collected = collect_testcases(None)
    np.random.set_state(state)
    return collected


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def as_held(array):
    """As the docs say MXNet holds it."""
    return np.atleast_1d(array.astype(np.float32) if array.dtype == bool else array)


def outcome(bridge, case, form):
    ((inputs, outputs),) = case.data_sets
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    feed = {info.name: plain(value) for info, value in zip(model.graph.input, inputs, strict=True)}
    if form == "constants":  # Real models give axes, shapes and weights this way.
        if len(feed) < 2 or not all(isinstance(value, np.ndarray) for value in feed.values()):
            return "no such form"
        for name in list(feed)[1:]:
            model.graph.initializer.append(numpy_helper.from_array(feed.pop(name), name))
    onnx.save(model, bridge.path)
    try:
        run = bridge.imported()
    except NotImplementedError:
        return "refused"
    found = run({name: as_held(value) for name, value in feed.items() if value.size})
    for got, wanted in zip(found, (as_held(plain(value)) for value in outputs), strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if not case.name.startswith(RANDOM):
            np.testing.assert_allclose(got, wanted, rtol=case.rtol, atol=case.atol)
    return "agrees"


@pytest.mark.parametrize("form", AGREEING)
def test_each_agrees_or_is_refused(bridge, cases, form):
    counts, failures = collections.Counter(), {}
    for case in cases:
        try:
            counts[outcome(bridge, case, form)] += 1
        except Exception as error:
            failures[case.name] = error
    print(f"onnx {onnx.__version__}: {dict(counts)}")
    assert not failures
    assert counts["agrees"] >= AGREEING[form]
