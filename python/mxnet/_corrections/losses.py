"""Parts of Gluon's losses. `ops` is `mx.nd` or `mx.sym`."""

from typing import Any


def symbolic_sdml(ops: Any, first: Any, second: Any, smoothing: float) -> Any:
    """SDMLLoss for symbols, whose batch size is not known."""
    differences = ops.broadcast_sub(first.expand_dims(1), second.expand_dims(0))
    log_chances = ops.log_softmax(-differences.square().sum(axis=2), axis=1)
    partners = ops.diag(ops.ones_like(first.sum(axis=1)))
    strangers = 1 - partners
    shares = ops.broadcast_div(strangers, strangers.sum(axis=1, keepdims=True))
    labels = ops.stop_gradient(partners * (1 - smoothing) + shares * smoothing)
    return (labels * (ops.log(labels + 1e-12) - log_chances)).sum(axis=1)
