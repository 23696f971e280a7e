"""Losses, and the output layers that supply their own gradient."""

import itertools

import numpy as np

from operators import FLOATS, Bad, Row, Sample, constant, real

from ._layers import softmax


def labels(*values):
    return constant(np.array(values, float))


def one_hot(label, classes):
    return label[..., None] == np.arange(classes)


def cross_entropy(x, label):
    return -np.log(softmax(x)[one_hot(label, x.shape[1])]).sum(keepdims=True)


def softmax_output(x, label, multi_output=False, preserve_shape=False, **_):
    if multi_output or preserve_shape:
        return softmax(x, 1 if multi_output else -1)
    return softmax(x.reshape(len(x), -1)).reshape(x.shape)


def softmax_output_gradient(heads, x, label, grad_scale=1, normalization="null", **how):
    target, axis = label, 1 if how.get("multi_output") else -1
    counted = label != how.get("ignore_label", -1)
    if label.shape != x.shape:
        smooth = how.get("smooth_alpha", 0)
        target = np.where(one_hot(label, x.shape[axis]), 1 - smooth, smooth / (x.shape[axis] - 1))
        target, counted = np.moveaxis(target, -1, axis), np.expand_dims(counted, axis)
    count = {"null": 1, "batch": len(x), "valid": counted.sum()}[normalization]
    gradient = (softmax_output(x, label, **how) - target) * counted * grad_scale / count
    return [gradient * (heads[0] if how.get("out_grad") else 1)]


def svm_gradient(heads, x, label, margin=1.0, regularization_coefficient=1.0, use_linear=False):
    sign = np.where(one_hot(label, x.shape[1]), 1, -1)
    shortfall = np.maximum(margin - sign * x, 0)
    return [-sign * regularization_coefficient * (shortfall > 0 if use_linear else 2 * shortfall)]


def regression(name, output, residual=lambda difference: difference):
    return Row(
        f"nd.{name}RegressionOutput",
        lambda x, label, grad_scale: output(x),
        [Sample(real(3, 4), constant(real(3, 4, seed=1)), grad_scale=0.5)],
        gradient=lambda heads, x, label, grad_scale: [
            residual(output(x) - label) * grad_scale / x.shape[1]
        ],
    )


def make_loss_gradient(heads, x, grad_scale=1, normalization="null", valid_thresh=0):
    count = {"null": 1, "batch": len(x), "valid": (x > valid_thresh).sum()}[normalization]
    return [np.full_like(x, grad_scale / count)]


def ctc(x, label, *lengths, use_data_lengths=False, use_label_lengths=False, blank_label="first"):
    """Sums over every path. An impossible label has a loss of zero."""
    steps, batch, classes = x.shape
    blank, padding = (0, 0) if blank_label == "first" else (classes - 1, -1)
    losses = np.zeros(batch)
    for n in range(batch):
        wanted = list(
            label[n, : int(lengths[-1][n])] if use_label_lengths else label[n][label[n] != padding]
        )
        chances = softmax(x[: int(lengths[0][n]) if use_data_lengths else steps, n])
        total = sum(
            chances[range(len(path)), path].prod()
            for path in itertools.product(range(classes), repeat=len(chances))
            if [k for k, _ in itertools.groupby(path) if k != blank] == wanted and path
        )
        losses[n] = -np.log(total or 1)
    return losses


SCORES, CLASSES = real(3, 4), labels(2, 0, 3)
STEPS, WORDS = real(3, 2, 3), labels([1, 2], [1, 0])
BOTH_LENGTHS = dict(use_data_lengths=True, use_label_lengths=True)

ROWS = [
    Row(
        "nd.softmax_cross_entropy",
        cross_entropy,
        [(SCORES, CLASSES), (20 * SCORES, CLASSES)],
        types=FLOATS,
        bad=[Bad((SCORES, labels(0, 1, wrong)), "label") for wrong in (-1, 4, np.nan)],
        ours=True,
    ),
    Row(
        "nd.SoftmaxOutput",
        softmax_output,
        [
            Sample(SCORES, CLASSES, grad_scale=0.75, normalization="batch", smooth_alpha=0.375),
            Sample(SCORES, CLASSES, use_ignore=True, ignore_label=0.0, normalization="valid"),
            Sample(real(2, 3, 2), labels([0, 2], [1, 1]), multi_output=True, normalization="valid"),
            Sample(real(2, 2, 3), labels([0, 2], [1, 1]), preserve_shape=True),
            Sample(real(2, 2, 3), constant(softmax(real(2, 2, 3, seed=1)))),
            Sample(SCORES, CLASSES, out_grad=True),
        ],
        types=("float32",),
        gradient=softmax_output_gradient,
    ),
    Row(
        "nd.SoftmaxActivation",
        lambda x, mode="instance": softmax(x, 1 if mode == "channel" else -1),
        [SCORES, Sample(real(2, 3, 2, 2), mode="channel")],
        types=("float32",),
    ),
    Row(
        "nd.SVMOutput",
        lambda x, label, **_: x,
        [
            Sample(SCORES, CLASSES, margin=0.5, regularization_coefficient=2.0),
            Sample(SCORES, CLASSES, use_linear=True),
        ],
        gradient=svm_gradient,
    ),
    regression("Linear", lambda x: x),
    regression("Logistic", lambda x: 1 / (1 + np.exp(-x))),
    regression("MAE", lambda x: x, np.sign),
    Row(
        "nd.MakeLoss",
        lambda x, **_: x,
        [
            Sample(SCORES, grad_scale=0.75, normalization="batch"),
            Sample(SCORES, normalization="valid", valid_thresh=0.5),
        ],
        gradient=make_loss_gradient,
    ),
    Row("nd.make_loss", lambda x: x, [SCORES], gradient=make_loss_gradient),
    Row(
        "nd.CTCLoss",
        ctc,
        [
            Sample(STEPS, WORDS),
            Sample(
                STEPS,
                labels([0, 1], [1, 1]),
                labels(3, 2),
                labels(2, 1),
                blank_label="last",
                **BOTH_LENGTHS,
            ),
            # The first is impossible, and the second has no steps.
            Sample(STEPS, labels([1, 1], [0, 0]), labels(2, 0), use_data_lengths=True),
            Sample(STEPS, labels([0, 0], [0, 0])),
            # One path is certain.
            Sample(40.0 * np.eye(3)[[1, 0, 2], None], labels([1, 2])),
        ],
        types=("float32",),
        bad=[
            Bad((STEPS, labels([1, 3], [1, 0])), "label"),
            Bad((STEPS, labels([1, -1], [1, 0])), "label"),
            Bad(Sample(STEPS, WORDS, labels(4, 1), labels(1, 1), **BOTH_LENGTHS), "data_lengths"),
            Bad(Sample(STEPS, WORDS, labels(3, 3), labels(3, 1), **BOTH_LENGTHS), "label_lengths"),
        ],
    ),
]
