"""What makes a metric independent of the batch size, and of a trailing axis of length 1."""

from typing import Any

import numpy as np


def shaped_alike(label: Any, pred: Any) -> tuple[Any, Any]:
    """Give arrays of either kind one shape, if they differ only by a last axis of length 1."""
    if label.shape == (*pred.shape, 1) or pred.shape == (*label.shape, 1):
        return label, pred.reshape(label.shape)
    return label, pred


def add_mean_error(metric: Any, label: Any, pred: Any, power: int) -> None:
    label, pred = shaped_alike(label.asnumpy(), pred.asnumpy())
    # Otherwise a sample's one label serves all its predictions, or the reverse.
    label, pred = (x.reshape(-1, 1) if x.ndim < 2 else x for x in (label, pred))
    errors = np.abs(np.subtract(label, pred, dtype="float64")) ** power
    if errors.size:
        add(metric, errors.mean(), len(errors))


def add(metric: Any, mean: Any, samples: int) -> None:
    metric.sum_metric += mean * samples
    metric.global_sum_metric += mean * samples
    metric.num_inst += samples
    metric.global_num_inst += samples


def binary_classes(label: Any, pred: Any) -> tuple[Any, Any]:
    if pred.ndim < 2 or pred.shape[1] < 2:
        raise ValueError(f"predictions need a score for each class, not the shape {pred.shape}")
    label, classes = label.ravel(), pred.argmax(axis=1).ravel()
    if len(label) != len(classes):
        raise ValueError(f"there are {len(label)} labels, but {len(classes)} predictions")
    return label, classes


class Correlation:
    """Pearson's coefficient of all the pairs so far."""

    def __init__(self) -> None:
        self._count, self._means, self._products = 0, np.zeros(2), np.zeros((2, 2))

    def including(self, label: Any, pred: Any) -> float:
        pairs = np.stack([label, pred])
        means = pairs.mean(axis=1)
        centred, shift, share = pairs - means[:, None], means - self._means, len(label)
        self._count += len(label)
        self._products += centred @ centred.T
        self._products += np.outer(shift, shift) * share * (1 - share / self._count)
        self._means += shift * share / self._count
        with np.errstate(invalid="ignore"):
            return float(self._products[0, 1] / np.sqrt(self._products.diagonal().prod()))


def is_higher_better(metric: Any) -> bool:
    known = ("Accuracy", "TopKAccuracy", "F1", "MCC", "PCC", "PearsonCorrelation")
    if any(kind.__name__ in known for kind in type(metric).__mro__):
        return True
    return any(word in metric.get()[0].lower() for word in ("acc", "f1"))
