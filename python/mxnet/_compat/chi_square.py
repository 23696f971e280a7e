"""Pearson's chi-square test, for counts whose totals differ a little. SciPy refuses those."""

import math

import numpy as np
from numpy.typing import ArrayLike


def p_value(observed: ArrayLike, expected: ArrayLike) -> float:
    """Give the chance of counts at least this far from the expected ones."""
    seen, wanted = np.asarray(observed, dtype=float), np.asarray(expected, dtype=float)
    half = float(np.sum((seen - wanted) ** 2 / wanted)) / 2
    if half == 0:
        return 1.0
    if half == math.inf:
        return 0.0
    # For whole degrees of freedom, the upper tail is a finite sum.
    count, odd = divmod(seen.size - 1, 2)
    powers = (index + odd / 2 for index in range(count))
    tail = sum(math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return tail + odd * math.erfc(math.sqrt(half))
