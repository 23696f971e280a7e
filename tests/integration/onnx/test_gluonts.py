"""GluonTS's forecasters, exported as docs/onnx.md says."""

import mxnet as mx
import numpy as np
import pytest
from gluonts.dataset.common import ListDataset
from gluonts.dataset.loader import InferenceDataLoader
from gluonts.mx import (
    DeepAREstimator,
    MQCNNEstimator,
    SimpleFeedForwardEstimator,
    TemporalFusionTransformerEstimator,
    Trainer,
)
from gluonts.mx.batchify import batchify

SERIES = ListDataset(
    [{"start": "2020-01", "target": 5 * i + np.sin(np.arange(60) / i)} for i in (1, 2)], freq="M"
)
SAMPLES = 2000


def exported(bridge, tmp_path, estimator, **options):
    """The trained network as a function of no arguments, and the feed of its ONNX file."""
    np.random.seed(0)
    trainer = Trainer(epochs=1, num_batches_per_epoch=3, add_default_callbacks=False)
    predictor = estimator(prediction_length=3, batch_size=4, trainer=trainer, **options).train(
        SERIES
    )
    loader = InferenceDataLoader(
        SERIES, transform=predictor.input_transform, batch_size=2, stack_fn=batchify
    )
    batch = next(iter(loader))
    inputs = [batch[name] for name in predictor.input_names]
    net = predictor.as_symbol_block_predictor(batch).prediction_net
    net.export(str(tmp_path / "net"))
    files = str(tmp_path / "net-symbol.json"), str(tmp_path / "net-0000.params")
    names = [f"data{i}" for i in range(len(inputs))] if len(inputs) > 1 else ["data"]
    arrays = dict(zip(names, inputs, strict=True))
    feed = {n: arrays[n].asnumpy() for n in mx.sym.load(files[0]).list_inputs() if n in arrays}
    bridge.export(*files, feed)
    return lambda: net(*inputs), feed


@pytest.mark.parametrize(
    ("estimator", "options"), [(DeepAREstimator, {"freq": "M"}), (SimpleFeedForwardEstimator, {})]
)
def test_quantiles_are_as_near_as_between_two_runs(bridge, tmp_path, estimator, options):
    run, feed = exported(bridge, tmp_path, estimator, num_parallel_samples=SAMPLES, **options)

    def quantiles(samples):
        assert samples.shape == (2, SAMPLES, 3)
        return np.quantile(samples, np.arange(1, 10) / 10, axis=1)

    own = np.stack([quantiles(run().asnumpy()) for _ in range(5)])
    session = bridge.session()
    found = np.stack([quantiles(session.run(None, feed)[0]) for _ in range(5)])
    between_runs = np.abs(own - np.roll(own, 1, axis=0)).mean()
    to_onnx = np.abs(own - found).mean()
    print(f"between MXNet's runs {between_runs:.4f}, to onnxruntime {to_onnx:.4f}")
    assert to_onnx < 1.5 * between_runs


@pytest.mark.parametrize("estimator", [MQCNNEstimator, TemporalFusionTransformerEstimator])
def test_quantile_forecasts_match(bridge, tmp_path, estimator):
    run, feed = exported(bridge, tmp_path, estimator, freq="M")
    (forecast,), location, scale = run()
    assert location is scale is None
    bridge.compare(bridge.runtime(feed), [forecast.asnumpy()])
