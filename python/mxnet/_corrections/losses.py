"""Parts of Gluon's losses. `ops` is `mx.nd` or `mx.sym`."""

from typing import Any

from ..util import is_np_array


def symbolic_sdml(ops: Any, first: Any, second: Any, smoothing: float) -> Any:
    """SDMLLoss for symbols, whose batch size is not known."""
    differences = ops.broadcast_sub(first.expand_dims(1), second.expand_dims(0))
    log_chances = ops.log_softmax(-differences.square().sum(axis=2), axis=1)
    partners = ops.diag(ops.ones_like(first.sum(axis=1)))
    strangers = 1 - partners
    shares = ops.broadcast_div(strangers, strangers.sum(axis=1, keepdims=True))
    labels = ops.stop_gradient(partners * (1 - smoothing) + shares * smoothing)
    return (labels * (ops.log(labels + 1e-12) - log_chances)).sum(axis=1)


def counted_labels(ops: Any, scores: Any, labels: Any, weights: Any, axis: int) -> Any:
    """Lower each label of weight 0 to the highest of the others, so that it is not refused."""
    scores, plain, weights = (each.as_nd_ndarray() for each in (scores, labels, weights))
    plain = ops.stop_gradient(plain).astype("float32")
    spread = ops.reshape_like(plain, ops.slice_axis(ops.stop_gradient(scores), axis, 0, 1))
    counts = (ops.stop_gradient(weights) != 0).astype("float32")
    highest = ops.broadcast_mul(spread, counts).max()
    lowered = ops.stop_gradient(ops.broadcast_minimum(plain, highest))
    return lowered.as_np_ndarray() if is_np_array() else lowered
