"""Code that named things since removed from Python, NumPy and SciPy."""

import json
import math
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import dmlc_tracker.tracker
import mxnet as mx
import numpy as np
import pytest
from mxnet.gluon.contrib import estimator


def test_import_is_silent_and_light():
    code = "import json, sys, mxnet; print(json.dumps(list(sys.modules)))"
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", code], capture_output=True, text=True, check=True
    )
    assert run.stderr == ""
    assert not {"distutils", "scipy.stats"} & set(json.loads(run.stdout))


def test_sources_compile_without_warnings():
    sources = [
        path
        for package in (mx, dmlc_tracker)
        for path in Path(package.__file__).parent.rglob("*.py")
    ]
    assert len(sources) > 200
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for path in sources:
            compile(path.read_bytes(), str(path), "exec")


def test_constants():
    assert mx.np.bool is bool
    assert (-math.inf, math.inf) == (mx.np.NINF, mx.np.PINF)
    assert [math.copysign(1, zero) for zero in (mx.np.NZERO, mx.np.PZERO)] == [-1, 1]
    assert math.isnan(mx.np.NaN) and math.isnan(mx.np.NAN)


def test_calls_that_used_removed_names():
    assert mx.np.pad(mx.np.ones((1, 1)), ((0, 0), (2, 1))).asnumpy().tolist() == [[0, 0, 1, 0]]
    assert "_npi_pad" in mx.sym.np.pad(mx.sym.var("x").as_np_ndarray(), ((1, 1),)).tojson()
    assert mx.np.full((1,), True).dtype == bool
    assert mx.nd.moveaxis(mx.nd.ones((2, 3, 4)), 0, -1).shape == (3, 4, 2)
    header, payload = mx.recordio.unpack(mx.recordio.pack((0, [1.5, 2], 7, 0), b"data"))
    assert (header.label.tolist(), payload) == ([1.5, 2], b"data")
    stopper = estimator.EarlyStoppingHandler(mx.metric.MAE(), mode="min")
    stopper.train_begin(None)
    assert stopper.best == math.inf


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: mx.np.msort(x), [[1, 2], [4, 8]]),
        (lambda x: mx.np.trapz(x, dx=2), [6, 9]),
        (lambda x: mx.np.in1d(x, [1, 2], invert=True), [True, False, False, True]),
        (lambda x: mx.np.alltrue(x > 1, axis=1), [True, False]),
        (lambda x: mx.np.nanpercentile(x, [50], interpolation="lower"), [2]),
        (lambda x: mx.np.nanquantile(x, [0.5], interpolation="higher"), [4]),
        (lambda x: mx.np.corrcoef(x, ddof=1), [[1, -1], [-1, 1]]),
        (lambda x: mx.np.histogram2d(x[0], x[1], bins=1, normed=True)[0], [[1 / 14]]),
        (lambda x: mx.np.linalg.lstsq(x, x[:, 0].copy())[0], [1, 0]),
    ],
)
def test_removed_functions_and_keywords_still_answer(call, expected):
    result = call(mx.np.array([[4, 2], [1, 8]]))
    assert isinstance(result, mx.np.ndarray)
    np.testing.assert_allclose(result.asnumpy(), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["mirr", "npv", "ppmt", "pv", "rate"])
def test_financial_functions_name_their_replacement(name):
    with pytest.raises(NotImplementedError, match=f"numpy_financial.{name}"):
        getattr(mx.np, name)(0.1, 2, 3)


@pytest.mark.parametrize("name", ["PSTracker", "RabitTracker"])
def test_trackers_wait_for_their_thread(name):
    tracker = mock_tracker(getattr(dmlc_tracker.tracker, name))
    tracker.thread.start()
    tracker.join()
    assert not tracker.alive()


def mock_tracker(kind):
    """Make a tracker that owns no socket."""
    fields = {"cmd": "job", "thread": threading.Thread(), "__del__": lambda self: None}
    return object.__new__(type("Idle", (kind,), fields))


@pytest.mark.filterwarnings("error")
def test_prefetching_does_not_warn():
    batches = mx.io.PrefetchingIter(mx.io.NDArrayIter(np.ones((4, 1)), batch_size=2))
    assert len(list(batches)) == 2


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([60, 40], 0.0455003), ([40, 30, 29], 0.325885), ([30, 20, 25, 26], 0.564145)],
)
def test_chi_square_check_allows_for_rounded_counts(counts, expected):
    buckets = list(range(len(counts)))
    p, *_ = mx.test_utils.chi_square_check(
        lambda _: np.repeat(buckets, counts), buckets, [1 / len(counts)] * len(counts), 100
    )
    assert p == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 1, 1)])
def test_asscalar_is_a_scalar(shape):
    assert isinstance(mx.nd.ones(shape).asscalar(), np.float32)


@pytest.mark.filterwarnings("error")
def test_entropy_calibration_gives_numbers():
    from mxnet.contrib import quantization

    counts, edges = np.histogram(np.linspace(-1, 1, 999), bins=301)
    ranges = quantization._get_optimal_thresholds({"x": (counts, edges, -1, 1, 1)}, "int8")
    assert 0.8 < float(ranges["x"][1]) <= 1
