"""Values that used to become plausible numbers now show, or raise."""

import operator

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(2, 3, 9), (2, 20, 7, 8), (1, 2, 5, 6, 7)], ids=str)
@pytest.mark.parametrize("options", [{}, {"pooling_convention": "full"}, {"global_pool": True}])
def test_max_pooling_passes_nan_on(dtype, shape, options):
    values = np.random.default_rng(0).random(shape).astype(dtype)
    holes = values > 0.98
    holes.flat[-1] = True
    window = dict.fromkeys(("kernel", "stride"), (2,) * (len(shape) - 2))

    def pool(x):
        return nd.Pooling(nd.array(x, dtype=dtype), pool_type="max", **window, **options).asnumpy()

    expected = np.where(pool(holes) > 0, np.nan, pool(values))
    np.testing.assert_array_equal(pool(np.where(holes, np.nan, values)), expected)


@pytest.mark.parametrize("channels", [16, 20])
@pytest.mark.parametrize("hybridize", [False, True])
def test_a_nan_pixel_reaches_the_scores(channels, hybridize):
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(channels, 1), gluon.nn.MaxPool2D())
    net.initialize()
    net.hybridize(hybridize)
    image = nd.ones((2, 3, 8, 8))
    image[1, 0, 7, 7] = np.nan
    with autograd.record():
        trained = net(image)
    trained.backward()
    for result in (net(image), trained):
        assert (
            np.argwhere(np.isnan(result.asnumpy()))[:, [0, 2, 3]].tolist() == [[1, 3, 3]] * channels
        )


def test_pooling_of_regions_passes_nan_on():
    image = nd.array([[[[1, 2, np.nan, 4]]]])
    result = nd.ROIPooling(image, nd.array([[0, 0, 0, 3, 0]]), (1, 2), 1)
    np.testing.assert_array_equal(result.asnumpy().ravel(), [2, np.nan])


@pytest.mark.parametrize("axes", [(), (1,)])
def test_dropping_everything_gives_zeros(axes):
    (x := nd.ones((3, 50))).attach_grad()
    with autograd.record():
        result = gluon.nn.Dropout(1.0, axes)(x)
    result.backward()
    assert not result.asnumpy().any() and not x.grad.asnumpy().any()


class Calling(gluon.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.hybridize()

    def hybrid_forward(self, F, x):
        return self.function(F.np, x)


@mx.util.use_np
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32"])
@pytest.mark.parametrize("name", ["sum", "cumsum", "prod", "trace"])
def test_totals_of_integers_widen(dtype, name):
    values = np.full((1, 2) if name == "prod" else (4, 4), np.iinfo(dtype).max, dtype)
    x = mx.np.array(values, dtype=dtype)
    for found in (getattr(mx.np, name)(x), Calling(lambda ops, x: getattr(ops, name)(x))(x)):
        assert found.dtype == np.int64
        assert found.asnumpy().tolist() == getattr(np, name)(values).tolist()
    assert x.sum(dtype="int32").dtype == "int32"


@mx.util.use_np
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32"])
@pytest.mark.parametrize("update", [operator.iadd, operator.isub, operator.imul, operator.imod])
def test_integers_take_their_wider_totals_in_place(dtype, update):
    values = np.array([100, 90, 80], dtype)
    x = mx.np.array(values, dtype=dtype)
    assert update(x, x.cumsum()) is x
    expected = update(values.astype("int64"), values.cumsum(dtype="int64")).astype(dtype)
    np.testing.assert_array_equal(x.asnumpy(), expected, strict=True)
    for unfit in (mx.np.ones(3) / 2, mx.np.ones((1, 3), dtype="int64")):
        with pytest.raises(mx.MXNetError):
            update(x, unfit)


@mx.util.use_np
def test_counts_of_bytes_widen():
    x = mx.np.ones(300, dtype="uint8")
    assert mx.np.bincount(x).tolist() == mx.np.bincount(x, x).tolist() == [0, 300]


@mx.util.use_np
@pytest.mark.parametrize("shape", [(4,), (3, 4)])
@pytest.mark.parametrize("order", [np.inf, -np.inf])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_hybridized_norm_tells_a_matrix_from_a_vector(shape, order, keepdims):
    values = np.random.default_rng(0).normal(size=shape).astype("float32")
    found = Calling(lambda ops, x: ops.linalg.norm(x, order, keepdims=keepdims))(
        mx.np.array(values)
    )
    expected = np.linalg.norm(values, order, keepdims=keepdims)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found.asnumpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"sparse_grad": True}])
def test_an_embedding_refuses_an_index_past_its_end(options):
    table = gluon.nn.Embedding(3, 2, **options)
    table.initialize()
    padded, first = table(nd.array([-1, 0])).asnumpy()
    assert padded.tolist() == first.tolist()
    with pytest.raises(mx.MXNetError, match=r"index 3 .* input_dim"):
        table(nd.array([0, 3])).asnumpy()


@pytest.mark.parametrize("is_numpy", [False, True])
@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_cross_entropy_refuses_a_label_that_counts(is_numpy, hybridize, dtype):
    array = mx.np.array if is_numpy else nd.array
    with mx.np_shape(is_numpy), mx.util.np_array(is_numpy):
        scores = array([[1, 2, 3], [1, 2, 3]])
        scores.attach_grad()

        def losses(labels, *weights):
            loss = gluon.loss.SoftmaxCrossEntropyLoss()
            loss.hybridize(hybridize)
            with autograd.record():
                result = loss(scores, array(labels, dtype=dtype), *map(array, weights))
            result.backward()
            return result.asnumpy().tolist(), scores.grad.asnumpy().tolist()

        assert losses([-1, 2]) == losses([0, 2])
        assert losses([255, 1], [[0], [2]]) == losses([2, 1], [[0], [2]])
        for weights in ((), ([[0], [2]],)):
            with pytest.raises(mx.MXNetError, match=r"label 3 .* sample_weight"):
                losses([0, 3], *weights)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize(("bins", "span"), [(4, (0, 5)), (256, (0, 256)), (3, (2, 2))])
def test_a_histogram_of_integers_has_numpys_edges(dtype, bins, span):
    values = np.array([1, 2, 2, 3, 4, 5, 200], dtype)
    found = nd.histogram(nd.array(values, dtype=dtype), bins, span)
    for ours, expected in zip(found, np.histogram(values, bins, span), strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), expected)
