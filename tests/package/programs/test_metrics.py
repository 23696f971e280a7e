"""A data set's score does not depend on its batches, their padding, or a last axis of length 1."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd

RNG = np.random.default_rng(0)
LABELS, SCORES = RNG.integers(0, 2, 23).astype("float32"), RNG.dirichlet([1, 1], 23)
CLASSES, CHANCES = SCORES.argmax(1), SCORES[:, 1]
ERRORS = CHANCES - LABELS
CORRELATION = np.corrcoef(LABELS, CLASSES)[0, 1]
# What is predicted, and the score.
CASES = {
    "mae": (CHANCES, abs(ERRORS).mean()),
    "mse": (CHANCES, (ERRORS**2).mean()),
    "rmse": (CHANCES, (ERRORS**2).mean() ** 0.5),
    "pearsonr": (CHANCES, np.corrcoef(LABELS, CHANCES)[0, 1]),
    "acc": (CLASSES, (CLASSES == LABELS).mean()),
    "pcc": (CLASSES, CORRELATION),
    "mcc": (SCORES, CORRELATION),
    "f1": (SCORES, 2 * (CLASSES @ LABELS) / (CLASSES.sum() + LABELS.sum())),
    "custom": (CHANCES, ERRORS.mean()),
}


def mean_error(label, pred):
    return (pred.ravel() - label.ravel()).mean()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("size", [1, 10, 23])
@pytest.mark.parametrize("column", ["neither", "labels", "predictions"])
def test_every_cut_gives_one_score(name, size, column):
    (predictions, expected), labels = CASES[name], LABELS
    labels = labels[:, None] if column == "labels" else labels
    predictions = predictions.reshape(23, -1) if column == "predictions" else predictions
    metric = mx.metric.create(mean_error if name == "custom" else name)
    for start in range(0, 23, size):
        metric.update(*([nd.array(x[start : start + size])] for x in (labels, predictions)))
    assert metric.get()[1] == pytest.approx(expected, rel=1e-5)
    metric.reset_local()
    assert metric.get_global()[1] == pytest.approx(expected, rel=1e-5)


def test_one_score_for_two_classes_is_refused():
    with pytest.raises(ValueError, match="each class"):
        mx.metric.F1().update([nd.array(LABELS)], [nd.array(CHANCES[:, None])])


@pytest.mark.parametrize("contexts", [1, 2])
@pytest.mark.parametrize("size", [4, 10, 30])
@pytest.mark.parametrize("steps", [1, 3])
def test_a_module_does_not_score_padding(contexts, size, steps):
    """With several steps, the output has a row for each step of each sample."""
    scores, labels = (np.stack([x] * steps, 1) for x in (SCORES, LABELS))
    data = mx.io.NDArrayIter(scores, labels, size)
    flat = mx.sym.var("data").reshape((-1, 2)), mx.sym.var("softmax_label").reshape((-1,))
    module = mx.mod.Module(mx.sym.SoftmaxOutput(*flat), context=[*map(mx.cpu, range(contexts))])
    module.bind(data.provide_data, data.provide_label, for_training=False)
    module.init_params()
    assert module.score(data, metric := mx.metric.Accuracy())[0][1] == pytest.approx(
        CASES["acc"][1]
    )
    assert metric.num_inst == 23 * steps


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("make", "largest", "dtype"),
    [
        (lambda x: x, 2**24 + 1, "int64"),
        (lambda x: x.astype("int32"), 2**31 - 1, "int64"),
        (lambda x: x, 9, "float32"),
        (lambda x: x.astype("float64"), 9, "float32"),
        (lambda x: nd.array(x, dtype="float64"), 2**24 + 1, "float64"),
        (lambda x: nd.array(x, dtype="uint8"), 9, "uint8"),
    ],
)
def test_an_iterator_rounds_no_integer_and_keeps_an_arrays_type(make, largest, dtype, shuffle):
    batches = mx.io.NDArrayIter(make(np.array([1, 2, largest], "int64")), None, 2, shuffle)
    found = np.concatenate([batch.data[0].asnumpy() for batch in batches])
    assert (set(found.tolist()), found.dtype) == ({1, 2, largest}, dtype)
    assert batches.provide_data[0].dtype == found.dtype
