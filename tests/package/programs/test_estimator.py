"""The Estimator's handlers do what their documentation says."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import gluon
from mxnet.gluon.contrib import estimator

pytestmark = pytest.mark.filterwarnings("ignore:`(less|greater)` operator")
ONES = np.ones((1, 1), "float32")


def fitter():
    """Each epoch halves the weight's distance from 1."""
    net = gluon.nn.Dense(1, in_units=1, use_bias=False, weight_initializer="zeros")
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
    return estimator.Estimator(net, gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())


def epochs_so_far(run, epochs, handlers):
    data = gluon.data.DataLoader(gluon.data.ArrayDataset(ONES, ONES), 1)
    run.fit(data, epochs=epochs, event_handlers=handlers)
    return round(-np.log2(1 - run.net.weight.data().asscalar()))


def test_a_falling_loss_is_progress(tmp_path):
    (loss,) = (run := fitter()).train_metrics
    best = estimator.CheckpointHandler(str(tmp_path), monitor=loss, save_best=True)
    assert epochs_so_far(run, 3, [best, estimator.EarlyStoppingHandler(loss)]) == 3
    assert mx.nd.load(str(tmp_path / "model-best.params"))["weight"].asscalar() == 0.875


def test_handlers_keep_their_limits_and_serve_twice():
    run, handlers = fitter(), [estimator.StoppingHandler(max_epoch=2)]
    assert [epochs_so_far(run, 5, handlers) for _ in range(2)] == [2, 4]
    assert len(handlers) == 1


def test_resuming_keeps_the_newest_checkpoints(tmp_path):
    for epochs in (3, 5):
        options = {"max_checkpoints": 2, "resume_from_checkpoint": True}
        handler = estimator.CheckpointHandler(str(tmp_path), "best-batch", **options)
        assert epochs_so_far(fitter(), epochs, [handler]) == epochs
    assert sorted(path.name[:17] for path in tmp_path.glob("*.params")) == [
        "best-batch-epoch3",
        "best-batch-epoch4",
    ]
