"""Each weight keeps its own momentum, counts and multipliers."""

import pickle
from unittest import mock

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd

ONE, TWO = [mx.cpu(1)], [mx.cpu(0), mx.cpu(1)]
SLOPES = (1, -3)


def adam():
    return {"lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.9, base_lr=0.1), "epsilon": 1}


class Gluon:
    """Two weights, whose names sort against their order of creation."""

    def __init__(self, contexts, names=("w9", "w10"), optimizer="adam", dtype="float32", **how):
        self.contexts, self.parameters = contexts, gluon.ParameterDict()
        for name in names:
            self.parameters.get(name, shape=(1,), init="zeros", dtype=dtype)
        self.parameters.initialize(ctx=contexts)
        options = how.pop("options", adam()) if isinstance(optimizer, str) else None
        self.trainer = gluon.Trainer(self.parameters, optimizer, options, **how)
        self.save, self.load = self.trainer.save_states, self.trainer.load_states

    def steps(self, count):
        for _ in range(count):
            with autograd.record():
                pairs = zip(self.parameters.values(), SLOPES, strict=True)
                losses = [copy * slope for each, slope in pairs for copy in each.list_data()]
            autograd.backward(losses)
            self.trainer.step(len(self.contexts))
        return [each.list_data()[0].asscalar() for each in self.parameters.values()]

    def set(self, values):
        for parameter, value in zip(self.parameters.values(), values, strict=True):
            parameter.set_data(nd.array([value], dtype=parameter.dtype))


def graph(key=0):
    data = mx.sym.var("data")
    terms = [
        mx.sym.broadcast_mul(data, mx.sym.var(f"{name}_weight", shape=(1,))) * slope
        for name, slope in zip("ab", SLOPES, strict=True)
    ]
    return mx.sym.MakeLoss(mx.sym.add_n(*terms[:: -1 if key else 1])), ["data"], None


class Module:
    def __init__(self, contexts, on_store=True, bucketing=False):
        if bucketing:
            self.module = mx.mod.BucketingModule(graph, 0, context=contexts)
        else:
            self.module = mx.mod.Module(*graph(), context=contexts)
            self.save = self.module.save_optimizer_states
            self.load = self.module.load_optimizer_states
        self.module.bind([("data", (2,))])
        self.module.init_params(mx.init.Zero())
        with mock.patch.dict("os.environ", MXNET_UPDATE_ON_KVSTORE=str(int(on_store))):
            self.module.init_optimizer("local", "adam", adam())

    def steps(self, count):
        for step in range(count):
            shapes = [("data", (2,))]
            batch = mx.io.DataBatch([nd.ones(2)], bucket_key=step % 2, provide_data=shapes)
            self.module.forward_backward(batch)
            self.module.update()
        return [self.module.get_params()[0][f"{name}_weight"].asscalar() for name in "ab"]

    def set(self, values):
        pairs = zip("ab", values, strict=True)
        self.module.set_params({f"{name}_weight": nd.array([value]) for name, value in pairs}, {})


@pytest.fixture(scope="module")
def unbroken():
    return pytest.approx(Gluon(ONE).steps(6), rel=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Gluon(TWO),
        lambda: Gluon(ONE, kvstore=mx.kv.create("local")),
        lambda: Module(TWO),
        lambda: Module(TWO, on_store=False),
        lambda: Module(ONE, bucketing=True),
        lambda: Module(TWO, bucketing=True),
    ],
)
def test_set_weights_are_where_training_goes_on_from(make, unbroken):
    run = make()
    run.set(np.add(run.steps(3), 1))
    assert list(np.subtract(run.steps(3), 1)) == unbroken


@pytest.mark.parametrize("name", ["sgd", "adam", "nag"])
def test_the_float32_copy_of_a_weight_is_set_too(name):
    options = {"multi_precision": True, "learning_rate": 0.01}
    run = Gluon(ONE, optimizer=name, dtype="float16", options=options)
    run.steps(1)
    run.set([4, 4])
    assert run.steps(1) == pytest.approx([4, 4], abs=0.1)


@pytest.mark.parametrize("before", [ONE, TWO], ids=str)
@pytest.mark.parametrize("after", [[mx.cpu(0)], TWO], ids=str)
@pytest.mark.parametrize(
    ("make", "make_again"),
    [
        (Gluon, Gluon),
        (Gluon, lambda contexts: Gluon(contexts, names=("w11", "w12"))),
        (Module, Module),
        (Module, lambda contexts: Module(contexts, on_store=False)),
    ],
    ids=["gluon", "other names", "module", "module without a store"],
)
def test_resuming_on_any_contexts(before, after, make, make_again, tmp_path, unbroken):
    run, resumed = make(before), make_again(after)
    weights = run.steps(3)
    run.save(path := str(tmp_path / "states"))
    resumed.load(path)
    resumed.set(weights)
    assert resumed.steps(3) == unbroken


@pytest.mark.parametrize("release", ["1.4", "1.5", "1.9"])
def test_the_wheels_states_reach_their_own_weights(release, tmp_path, unbroken):
    run, resumed = Gluon(ONE), Gluon(ONE)
    weights = run.steps(3)
    states, optimizer = pickle.loads(run.trainer._updaters[0].get_states(True))
    if release != "1.9":
        states = {0: states[1], 1: states[0]}
        del optimizer.allow_np_array
    if release == "1.4":
        del optimizer._all_index_update_counts, optimizer.aggregate_num
    (path := tmp_path / "states").write_bytes(pickle.dumps((states, optimizer)))
    resumed.load(str(path))
    resumed.set(weights)
    assert resumed.steps(3) == unbroken


def test_states_of_unknown_order_or_other_weights_are_refused(tmp_path):
    (path := tmp_path / "states").write_bytes(pickle.dumps(dict.fromkeys(range(2))))
    with pytest.raises(mx.MXNetError, match="which order"):
        Gluon(ONE).load(str(path))
    path.write_bytes(pickle.dumps(dict.fromkeys(range(4))))
    with pytest.raises(mx.MXNetError, match="more contexts"):
        Module(ONE).load(str(path))


def test_trainers_that_share_an_optimizer(unbroken):
    optimizer = mx.optimizer.Adam(**adam())
    plain, halved = Gluon(TWO, optimizer=optimizer), Gluon(TWO, optimizer=optimizer)
    halved.parameters.setattr("lr_mult", 0.5)
    for _ in range(6):
        found = plain.steps(1), halved.steps(1)
    assert found[0] == unbroken and [2 * weight for weight in found[1]] == unbroken


def test_a_later_trainer_does_not_inherit_a_batch_size():
    optimizer = mx.optimizer.SGD(learning_rate=1)
    Gluon(TWO, optimizer=optimizer).steps(1)
    assert Gluon(ONE, optimizer=optimizer).steps(1) == [-1, 3]


@pytest.mark.filterwarnings("ignore:Optimizer created manually")
def test_an_optimizer_object_takes_a_variables_multiplier():
    weight = mx.sym.var("w_weight", shape=(1,), lr_mult=0.5)
    module = mx.mod.Module(mx.sym.MakeLoss(mx.sym.var("data") * weight), label_names=None)
    module.bind([("data", (1,))])
    module.init_params(mx.init.Zero())
    module.init_optimizer(optimizer=mx.optimizer.SGD(learning_rate=1))
    module.forward_backward(mx.io.DataBatch([nd.ones(1)]))
    module.update()
    assert module.get_params()[0]["w_weight"].asscalar() == -0.5


@pytest.mark.parametrize("name", ["sgd", "adam", "rmsprop", "ftrl", "lamb", "signum", "nadam"])
@pytest.mark.parametrize(("given", "peak"), [({}, 0.3), ({"learning_rate": 0.6}, 0.6)])
def test_the_rate_is_the_schedulers_unless_one_is_given(name, given, peak):
    schedule = mx.lr_scheduler.CosineScheduler(12, base_lr=0.3, warmup_steps=2)
    mx.optimizer.create(name, lr_scheduler=schedule, **given)
    assert [schedule(step) for step in (99, 1, 2, 7)] == pytest.approx(
        [0, peak / 2, peak, peak / 2]
    )
