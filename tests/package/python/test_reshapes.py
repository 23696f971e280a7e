"""A reshape to another size must raise on every route to the engine, which corrupts memory."""

import mxnet as mx
import numpy as np
import pytest

SOURCE = (2, 3, 4)


def symbol_block(**options):
    return mx.gluon.SymbolBlock(graph(**options), mx.sym.var("x", dtype="float32"))


def graph(**options):
    return mx.sym.reshape(mx.sym.var("x") + 1, **options)


def hybridized(**options):
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.reshape(x + 1, **options))
    block.hybridize()
    return block


ROUTES = {
    "reshape": lambda x, **options: mx.nd.reshape(x, **options),
    "Reshape": lambda x, shape, **options: mx.nd.Reshape(x, shape, **options),
    "hybridized": lambda x, **options: hybridized(**options)(x),
    "SymbolBlock": lambda x, **options: symbol_block(**options)(x),
    "bind": lambda x, **options: graph(**options).eval(x=x)[0],
    "simple_bind": lambda x, **options: (
        graph(**options).simple_bind(mx.cpu(), x=x.shape).forward()[0]
    ),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_another_size(route):
    x = mx.nd.ones(SOURCE)
    for shape in (5, (0, 0), (5, -1), (-2, 2), (-3, 5), (-2, -1), (-4, 1, 2, -1), (-4, 0, -1, -2)):
        with pytest.raises(ValueError, match="cannot reshape") as caught:
            route(x, shape=shape)
        assert isinstance(caught.value, mx.MXNetError)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_same_size(route):
    x = mx.nd.ones(SOURCE)
    assert route(x, shape=(-4, 1, -1, -3)).shape == (1, 2, 12)
    assert route(x, shape=(-1, 0, -4, 2, 2)).shape == (2, 3, 2, 2)
    assert route(x, shape=(np.int64(6), 0), reverse=True).shape == (6, 4)


def test_zero_in_a_split_of_a_view():
    with pytest.raises(ValueError, match="cannot hold a 0"):
        mx.nd.ones(SOURCE).reshape(-4, -1, 0, -2)


def test_short_last_batch():
    block, full = hybridized(shape=(4, 6)), mx.nd.ones((4, 2, 3))
    assert block(full).shape == (4, 6)
    with pytest.raises(ValueError, match=r"\(3, 2, 3\) into \(4, 6\)"):
        block(full[:3])
    assert block(full).sum().asscalar() == 48
    executor = graph(shape=(4, 6)).simple_bind(mx.cpu(), x=full.shape)
    with pytest.raises(ValueError, match="cannot reshape"):
        executor.reshape(x=(3, 2, 3))


def test_size_that_depends_on_values_is_left_to_the_engine():
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.contrib.boolean_mask(x, x).reshape((1, 2)))
    block.hybridize()
    assert block(mx.nd.array([3, 0, 5])).asnumpy().tolist() == [[3, 5]]
