"""The operator table. Each module in `families` has a list `ROWS`, written with these names."""

from .harness.row import (
    ALL_TYPES,
    ARRAYS_ONLY,
    FLOATS,
    IN_PLACE,
    INTEGERS,
    UNREGISTERED,
    Accuracy,
    Bad,
    Known,
    Row,
)
from .harness.samples import (
    Input,
    Sample,
    constant,
    csr,
    indices,
    positive,
    real,
    row_sparse,
    symmetric,
)

__all__ = [
    "ALL_TYPES",
    "ARRAYS_ONLY",
    "FLOATS",
    "INTEGERS",
    "IN_PLACE",
    "UNREGISTERED",
    "Accuracy",
    "Bad",
    "Input",
    "Known",
    "Row",
    "Sample",
    "constant",
    "csr",
    "indices",
    "positive",
    "real",
    "row_sparse",
    "symmetric",
]
