"""A block that is copied, pickled, or exported and imported, trains as the original does."""

import copy
import pickle

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd

X = np.arange(6).reshape(2, 3)


class Net(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.offset = self.params.get_constant("offset", nd.array([[1, 2, 3]]))
            self.norm = gluon.nn.BatchNorm(center=False)
            self.dense = gluon.nn.Dense(2)

    def hybrid_forward(self, F, x, offset):
        return self.dense(self.norm(F.broadcast_sub(x, offset)))


def imported(net, folder):
    net.export(prefix := str(folder / "net"))
    return gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")


def after_a_step(net):
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
    with autograd.record():
        loss = (net(nd.array(X)) + 1) ** 2
    loss.backward()
    trainer.step(1)
    return {name: each.data().asnumpy() for name, each in net.collect_params().items()}


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda net, _: copy.deepcopy(net),
        lambda net, _: pickle.loads(pickle.dumps(net)),
        imported,
        lambda net, folder: imported(imported(net, folder), folder),
        lambda net, folder: copy.deepcopy(imported(net, folder)),
    ],
    ids=["copied", "pickled", "imported", "exported again", "imported and copied"],
)
def test_a_duplicate_takes_the_same_step(duplicate, tmp_path):
    net = Net()
    net.initialize()
    net.hybridize()
    after_a_step(net)
    net.dense.bias.grad_req, net.dense.weight.lr_mult = "null", 0.25
    found, expected = after_a_step(duplicate(net, tmp_path)), after_a_step(net)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-5, err_msg=name)


def test_a_copy_that_is_not_initialised_keeps_its_constant():
    twin = pickle.loads(pickle.dumps(Net()))
    twin.initialize()
    assert twin.offset.data().asnumpy().tolist() == [[1, 2, 3]]


def test_an_imported_frozen_weight_can_be_thawed_and_a_constant_cannot(tmp_path):
    net = Net()
    net.initialize()
    net.hybridize()
    net(nd.array(X))
    net.collect_params().setattr("grad_req", "null")
    parameters = imported(net, tmp_path).collect_params()
    parameters.setattr("grad_req", "write")
    found = [parameters[each.name].grad_req for each in (net.dense.weight, net.offset)]
    assert found == ["write", "null"]


@mx.util.use_np
def test_a_copy_of_a_numpy_block_gives_numpy_arrays():
    net = gluon.nn.Dense(2)
    net.initialize()
    net.hybridize()
    expected = net(mx.np.array(X, "float32"))
    assert copy.deepcopy(net)(mx.np.array(X, "float32")).tolist() == expected.tolist()
