"""A small network learns, through convolution, dense layers and an optimizer."""

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon


def test_a_network_learns_which_half_of_an_image_is_brighter():
    random = np.random.RandomState(1)
    mx.random.seed(1)
    labels = random.randint(2, size=64)
    images = random.normal(0, 0.5, (64, 1, 6, 6))
    images[labels == 0, :, :3] += 1
    images[labels == 1, :, 3:] += 1
    x, y = mx.nd.array(images), mx.nd.array(labels)

    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(3, 3, activation="relu"), gluon.nn.Dense(8, "tanh"), gluon.nn.Dense(2))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.2, "momentum": 0.8})
    criterion = gluon.loss.SoftmaxCrossEntropyLoss()
    losses = []
    for _ in range(25):
        with autograd.record():
            loss = criterion(net(x), y)
        loss.backward()
        trainer.step(len(labels))
        losses.append(loss.mean().asscalar())

    assert losses[-1] < losses[0] / 10
    assert (net(x).asnumpy().argmax(axis=1) == labels).all()
