"""An addition hands one gradient to both its inputs, whose grad_req may differ."""

import mxnet as mx
import numpy as np
import pytest

DATA, WEIGHT = np.array([1.0, 2, 3]), np.array([0.5, -1, 2])


class Offset(mx.gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.weight = self.params.get("weight", shape=3, init=mx.init.Constant(mx.nd.array(WEIGHT)))

    def hybrid_forward(self, F, x, weight):
        return F.square(F.elemwise_add(x, 3 * weight))


@pytest.mark.parametrize("data_request", ["null", "add"])
@pytest.mark.parametrize(
    "flags",
    [{"active": False}, {}, {"static_alloc": True}, {"static_alloc": True, "static_shape": True}],
)
def test_the_datas_request_does_not_reach_the_weight(flags, data_request):
    net = Offset()
    net.initialize()
    net.hybridize(**flags)
    data = mx.nd.array(DATA)
    data.attach_grad(data_request)
    for _ in range(2):
        with mx.autograd.record():
            loss = net(data)
        loss.backward()
    shared = 2 * (DATA + 3 * WEIGHT)
    np.testing.assert_allclose(net.weight.grad().asnumpy(), 3 * shared)
    if data_request == "add":
        np.testing.assert_allclose(data.grad.asnumpy(), 2 * shared)
