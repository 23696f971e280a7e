"""Exported samplers against SciPy's distributions."""

import json

import mxnet as mx
import numpy as np
import pytest
from scipy import stats

N = 10_000
S, NP, NPX = mx.sym.random, mx.sym.np.random, mx.sym.npx.random
# Two parameters, and the distribution that they stand for.
FAMILIES = [
    ("uniform", -1, 3, stats.uniform(-1, 4)),
    ("normal", 1, 3, stats.norm(1, 3)),
    *(("gamma", a, 2, stats.gamma(a, scale=2)) for a in (0.1, 0.5, 1, 2.5, 1e6)),
]
ND_FORMS = {
    "fixed": lambda name, a, b, x, y: getattr(S, name)(a, b, shape=(N,)),
    "like": lambda name, a, b, x, y: getattr(S, name + "_like")(mx.sym.tile(x, N // 2), a, b),
    "tensors": lambda name, a, b, x, y: getattr(S, name)(x, y, shape=(50, N // 100)),
    "one each": lambda name, a, b, x, y: getattr(S, name)(*(v.tile(N // 2) for v in (x, y))),
}
NP_FORMS = {
    "np fixed": lambda name, a, b, x, y: getattr(NP, name)(a, b, size=(N,)),
    "np first": lambda name, a, b, x, y: getattr(NP, name)(x, b, size=(N // 2, 2)),
    "np second": lambda name, a, b, x, y: getattr(NP, name)(a, mx.sym.np.tile(y, N // 2)),
    "np both": lambda name, a, b, x, y: getattr(NP, name)(x, mx.sym.np.tile(y[:1], (N // 2, 1))),
    "npx": lambda name, a, b, x, y: getattr(NPX, name + "_n")(x, b, batch_shape=(N // 2,)),
}
CASES = [
    pytest.param(form, *family, id=f"{form}-{family[0]}-{family[1]}")
    for form in ND_FORMS | NP_FORMS
    for family in FAMILIES
    if (form, family[0]) != ("npx", "gamma")
]


def draws(bridge, symbol, feed, dynamic=False):
    """onnxruntime's draws, which must have the shape and type of MXNet's."""
    feed = {name: feed[name] for name in symbol.list_inputs()}
    bridge.export(symbol, {}, feed, dynamic=dynamic)
    (found,), (own,) = bridge.runtime(feed), bridge.mxnet(symbol, {}, feed)
    assert (found.shape, found.dtype) == (own.shape, own.dtype)
    return found


def build(form, name, a, b):
    x, y = mx.sym.var("x"), mx.sym.var("y")
    if form in ND_FORMS:
        return ND_FORMS[form](name, a, b, x, y)
    return NP_FORMS[form](name, a, b, x.as_np_ndarray(), y.as_np_ndarray()).as_nd_ndarray()


@pytest.mark.parametrize(("form", "name", "a", "b", "distribution"), CASES)
def test_draws_pass_kolmogorov_smirnov(bridge, form, name, a, b, distribution):
    feed = {"x": np.full(2, a, np.float32), "y": np.full(2, b, np.float32)}
    with mx.np_shape(form in NP_FORMS):
        found = draws(bridge, build(form, name, a, b), feed, dynamic=form.endswith("h"))
    assert found.size == N
    assert stats.kstest(found.ravel(), distribution.cdf).pvalue > 1e-3


def test_each_row_has_its_own_parameters(bridge):
    feed = {"x": np.float32([0.3, 4]), "y": np.float32([5, 0.5])}
    found = draws(bridge, S.gamma(mx.sym.var("x"), mx.sym.var("y"), shape=N), feed)
    for row, alpha, scale in zip(found, *feed.values(), strict=True):
        assert stats.kstest(row, stats.gamma(alpha, scale=scale).cdf).pvalue > 1e-3


def test_normal_over_gamma_is_students_t(bridge):
    """Two samplers in one graph must be independent."""
    half = mx.sym.var("x").tile(N) / 2
    symbol = S.normal(half * 0, mx.sym.rsqrt(S.gamma(half, 1 / half)))
    assert stats.kstest(draws(bridge, symbol, {"x": np.float32([3])}), stats.t(3).cdf).pvalue > 1e-3


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_other_types(bridge, dtype):
    found = draws(bridge, S.gamma(2, 3, shape=(N,), dtype=dtype), {})
    assert stats.kstest(found, stats.gamma(2, scale=3).cdf).pvalue > 1e-3


SHARES = np.float32([0.5, 0.125, 0.375])
DISCRETE = {
    "multinomial": lambda p: S.multinomial(p.as_nd_ndarray(), shape=N, get_prob=False),
    "choice": lambda p: NP.choice(3, N, p=p).as_nd_ndarray(),
}


@pytest.mark.parametrize("kind", DISCRETE)
def test_categories_pass_chi_square(bridge, kind):
    with mx.np_shape():
        found = draws(bridge, DISCRETE[kind](mx.sym.var("p").as_np_ndarray()), {"p": SHARES})
    assert stats.chisquare(np.bincount(found), SHARES.astype(float) * N).pvalue > 1e-3


def test_choice_without_replacement_repeats_nothing(bridge):
    with mx.np_shape():
        found = draws(bridge, NP.choice(50, (5, 10), replace=False).as_nd_ndarray(), {})
    assert sorted(found.flat) == list(range(50)) != list(found.flat)


def test_every_sampler_has_a_case(samplers):
    symbols = [build(*case.values[:4]) for case in CASES]
    symbols += [make(mx.sym.var("p").as_np_ndarray()) for make in DISCRETE.values()]
    assert {json.loads(symbol.tojson())["nodes"][-1]["op"] for symbol in symbols} == samplers
