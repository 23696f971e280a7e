"""NumPy scalars in text for the engine, in JSON, and in running totals."""

import json
import pickle

import mxnet as mx
import numpy as np
import pytest

TWO, THREE = np.int64(2), np.int32(3)


def test_operator_parameters():
    assert mx.nd.ones((TWO, THREE)).sum(axis=[np.int8(0)]).asnumpy().tolist() == [2, 2, 2]
    assert mx.np.resize(mx.np.arange(2), (THREE,)).asnumpy().tolist() == [0, 1, 0]


@pytest.mark.parametrize("array", [mx.nd.array, mx.np.array])
def test_slices(array):
    expected = np.arange(12.0).reshape(3, 4)
    x = array(expected)
    x[:, TWO:] = expected[:, TWO:] = -1
    np.testing.assert_array_equal(x[::TWO, :THREE].asnumpy(), expected[::2, :3])


def test_symbols_are_saved_with_plain_numbers():
    x = mx.sym.var("x", shape=(TWO, THREE), __scales__=[np.float32(0.1), np.True_])
    y = mx.sym.tile(x, reps=(TWO, TWO))
    assert x.list_attr() == {"__shape__": "(2, 3)", "__scales__": "[0.1, True]"}
    assert mx.sym.load_json(y.tojson()).infer_shape()[1] == [(4, 6)]


def test_iterator_parameters(tmp_path):
    (tmp_path / "np.csv").write_text("1,2\n")
    rows = mx.io.CSVIter(data_csv=str(tmp_path / "np.csv"), data_shape=(TWO,), batch_size=1)
    assert rows.next().data[0].asnumpy().tolist() == [[1, 2]]


def test_custom_operator_parameters_and_untouched_strings():
    seen = {}

    @mx.operator.register("records_parameters")
    class Recorder(mx.operator.CustomOpProp):
        def __init__(self, **parameters):
            super().__init__()
            seen.update(parameters)

    nested = {np.str_("k"): [(TWO,), "np.int64(1)"]}
    mx.sym.Custom(op_type="records_parameters", nested=nested, text="np.int64(2)")
    assert seen == {"nested": "{'k': [(2,), 'np.int64(1)']}", "text": "np.int64(2)"}


@pytest.mark.parametrize(
    ("thing", "expected"),
    [
        (mx.init.Normal(np.float32(0.5)), {"sigma": 0.5}),
        (mx.init.Constant(TWO), {"value": 2}),
        (mx.init.Constant(mx.nd.ones(2)), {"value": [1, 1]}),
        (mx.image.CenterCropAug((TWO, THREE)), {"size": [2, 3], "interp": 2}),
        (mx.image.DetHorizontalFlipAug(np.float16(0.5)), {"p": 0.5}),
    ],
)
def test_dumps(thing, expected):
    assert json.loads(thing.dumps())[1] == expected
    assert json.loads(thing.dumps())[1] == expected, "dumping must not change the object"


def test_metric_config_and_text():
    metric = mx.metric.TopKAccuracy(TWO)
    assert json.loads(json.dumps(metric.get_config()))["top_k"] == 2
    metric.update([mx.nd.zeros(1)], [mx.nd.array([[3, 2, 1]])])
    assert str(metric) == "EvalMetric: {'top_k_accuracy_2': 1.0}"


@pytest.mark.parametrize("start", [0, 0.0])
@pytest.mark.parametrize(
    ("dtype", "value"), [("float16", 300), ("float32", 2**24 - 1), ("uint8", 200), ("int32", 2**30)]
)
def test_totals_of_asscalar_have_64_bits(start, dtype, value):
    total, negated, array = start, start, mx.nd.array([value], dtype=dtype)
    for _ in range(301):
        total += array.asscalar()
        negated -= abs(array.asscalar())
    assert total == -negated == 301 * value
    assert json.loads(json.dumps([total / 301, array.asscalar() / 2])) == [value, value / 2]


def test_asscalar_keeps_its_type_in_print_arrays_and_pickles():
    value = mx.nd.array([0.1]).asscalar()
    assert (str(value), np.array([value]).dtype) == ("0.1", np.float32)
    assert (value * np.ones(1, "float32")).dtype == (value * value).dtype == np.float32
    assert type(pickle.loads(pickle.dumps(value))) is np.float32


class UsersMetric(mx.metric.EvalMetric):
    def update(self, labels, preds):
        self.sum_metric += preds[0].asnumpy().max()
        self.num_inst += np.uint8(1)


@pytest.mark.parametrize(
    "metric",
    [
        mx.metric.MAE(),
        mx.metric.MSE(),
        mx.metric.RMSE(),
        mx.metric.Loss(),
        mx.metric.CustomMetric(lambda label, pred: (pred.sum(), np.int8(1))),
        UsersMetric("users"),
    ],
    ids=lambda metric: type(metric).__name__,
)
def test_float16_metrics_do_not_overflow(metric):
    label, pred = mx.nd.zeros((1, 1), dtype="float16"), mx.nd.full((1, 1), 255, dtype="float16")
    metric.update([label], [pred])
    first = metric.get()[1]
    for _ in range(300):
        metric.update([label], [pred])
    assert json.loads(json.dumps(metric.get()[1])) == first


def test_perplexity_counts_beyond_float16():
    metric = mx.metric.Perplexity(ignore_label=1)
    metric.update([mx.nd.zeros(2049)], [mx.nd.ones((2049, 2), dtype="float16")])
    assert metric.num_inst == 2049


def test_schedules_and_optimizers_compute_in_float64():
    rate = np.float16(2**-10)
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.1, stop_factor_lr=0, base_lr=rate)
    assert float(schedule(7)) == pytest.approx(2**-10 * 1e-6, rel=1e-9, abs=0)
    optimizer = mx.optimizer.SGD(learning_rate=rate)
    optimizer.set_lr_mult({0: 1e-6})
    assert float(optimizer._get_lr(0)) == pytest.approx(2**-10 * 1e-6, rel=1e-9, abs=0)


@pytest.mark.filterwarnings("error")
def test_narrow_sizes_and_indices_do_not_wrap():
    assert mx.nd.empty((np.uint8(200), np.uint8(200))).size == 40000
    assert mx.nd.arange(300)[np.int8(-2) :].asnumpy().tolist() == [298, 299]
