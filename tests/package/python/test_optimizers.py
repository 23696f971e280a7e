"""A weight's steps depend on its own gradients only."""

import mxnet as mx
import numpy as np
import pytest
from mxnet._corrections import fused_updates

GRADIENTS = [[0.5, 0], [-1, 0], [2, 0], [0.25, 0]]


def train(name, count=1, dtype="float32", **options):
    """Give `count` equal weights, after steps with one buffer for all the gradients."""
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.5, base_lr=0.1)
    optimizer = mx.optimizer.create(name, learning_rate=0.1, lr_scheduler=schedule, **options)
    optimizer.idx2name = {index: f"layer{index}_weight" for index in range(count)}
    update = mx.optimizer.get_updater(optimizer)
    weights = [mx.nd.ones((1, 2), dtype=dtype) for _ in range(count)]
    gradient = mx.nd.empty((1, 2), dtype=dtype)
    for values in GRADIENTS:
        gradient[:] = [values]
        for index, weight in enumerate(weights):
            update(index, gradient, weight)
    return np.concatenate([weight.asnumpy() for weight in weights])


SHARING = [("nadam", {}), ("lars", {"momentum": 0.9}), ("adadelta", {"rescale_grad": 0.001})]


@pytest.mark.parametrize(("name", "options"), SHARING)
def test_other_weights_change_nothing(name, options):
    assert (train(name, 3, **options) == train(name, **options)).all()


def test_nadam_continues_from_the_wheels_states():
    def step(update):
        weights = [mx.nd.ones(1), mx.nd.ones(1)]
        for index, weight in enumerate(weights):
            update(index, mx.nd.ones(1), weight)
        return [weight.asscalar() for weight in weights]

    saved, resumed, fresh = (mx.optimizer.get_updater(mx.optimizer.Nadam()) for _ in range(3))
    step(saved), step(fresh)
    # The wheel keeps one product of momenta, which every weight's step multiplies.
    saved.optimizer.m_schedule **= 2
    resumed.set_states(saved.get_states(dump_optimizer=True))
    assert step(resumed) == step(fresh)


def test_adamax_leaves_a_weight_without_gradients():
    assert train("adamax")[0, 1] == 1


def test_lbsgd_sums_gradients_from_one_buffer():
    update = mx.optimizer.get_updater(
        mx.optimizer.LBSGD(learning_rate=1, batch_scale=2, warmup_epochs=0)
    )
    weight, gradient = mx.nd.zeros(1), mx.nd.empty(1)
    for value in (1, 3):
        gradient[:] = value
        update(0, gradient, weight)
    assert weight.asscalar() == -4


def test_dcasgd_with_momentum():
    ours = train("dcasgd", momentum=0.5, lamda=0)
    np.testing.assert_allclose(ours, train("sgd", momentum=0.5), rtol=1e-6)


@pytest.mark.parametrize("name", ["adagrad", "adadelta", "ftrl", "groupadagrad", "rmsprop"])
def test_float64_weights(name):
    np.testing.assert_allclose(train(name, dtype="float64"), train(name), rtol=1e-4)


@pytest.mark.parametrize("name", ["adagrad", "adadelta", "adamax", "nadam", "dcasgd"])
@pytest.mark.parametrize("options", [{}, {"wd": 0.1, "clip_gradient": 0.4, "rescale_grad": 0.5}])
def test_a_fused_update_is_the_written_one(name, options, monkeypatch):
    fused = train(name, **options)
    monkeypatch.setattr(fused_updates, "_is_available", lambda: False)
    np.testing.assert_allclose(fused, train(name, **options), rtol=1e-5)
