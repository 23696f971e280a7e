"""TensorBoard reads what the route in docs/libraries.md writes."""

import re
from pathlib import Path

import mxnet as mx
import pytest

pytest.importorskip("tensorboardX")
reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")

PAGE = Path(__file__).parents[3] / "docs/libraries.md"


def events(folder):
    return reader.EventAccumulator(str(folder)).Reload()


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## TensorBoard.*?```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], {})
    logged = events(tmp_path / "logs")
    assert [event.value for event in logged.Scalars("loss")] == pytest.approx([1, 1 / 2, 1 / 3])
    assert logged.Histograms("weights")[-1].histogram_value.num == 16


def test_the_callback_of_module_fit(tmp_path):
    metric = mx.metric.MAE()
    metric.update([mx.nd.ones(2)], [mx.nd.zeros(2)])
    callback = mx.contrib.tensorboard.LogMetricsCallback(str(tmp_path), prefix="train")
    callback(mx.model.BatchEndParam(epoch=7, nbatch=0, eval_metric=metric, locals=None))
    callback.summary_writer.close()
    assert [(event.step, event.value) for event in events(tmp_path).Scalars("train-mae")] == [
        (7, 1)
    ]
