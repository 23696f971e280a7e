"""The switch for reproducing a run of the stock MXNet."""

import os


def wants_stock() -> bool:
    """Tell whether the user asked for the stock operators and optimizers."""
    return os.environ.get("MXNET_STOCK_OPERATORS") == "1"
