"""A check on the table itself: a row must fail when its results or its gradients are spoilt."""

from functools import partial

import numpy as np

from .calls import NotApplicable, Pass, as_list, differentiable, forward
from .comparing import assert_gradients, assert_results


def _a_quarter_off(values):
    if values.dtype.kind == "f":
        return values + 0.25 * (1 + abs(values))
    return ~values if values.dtype == bool else values + 1 + values // 4


SPOILERS = {
    "sevens": lambda values: np.full_like(values, 7),
    "zeros": np.zeros_like,
    "a quarter off": _a_quarter_off,
}


def _of_results(row, sample):
    """The arrays, the groups of them that are spoilt together, and what must then object."""
    results = forward(row, sample)
    if row.reference and not row.normalise:
        wanted = as_list(sample.apply(row.reference))
        groups = [(i,) for i, expected in enumerate(wanted) if expected is not None]
    else:
        groups = [tuple(range(len(results)))]
    return results, groups, partial(assert_results, row, sample)


def _of_gradients(row, sample):
    if not differentiable(row, sample):
        return [], [], None
    recorded = Pass(row, sample)
    gradients = recorded.backward()
    groups = [(i,) for i in range(len(gradients))]
    return gradients, groups, partial(assert_gradients, row, sample, recorded.heads)


def _trial(row, dtype, compute):
    is_noticed = {}
    for sample in row.samples:
        arrays, groups, judge = compute(row, sample.typed(dtype))
        for name, spoil in SPOILERS.items():
            for group in groups:
                changed = [np.asarray(spoil(x)) if i in group else x for i, x in enumerate(arrays)]
                # Where the right answer is zero, zeros spoil nothing.
                if all(np.allclose(arrays[i], changed[i], 0, 0.01, True) for i in group):
                    continue
                is_noticed.setdefault((name, group), False)
                try:
                    judge(changed)
                except Exception:
                    is_noticed[name, group] = True
    if not is_noticed:
        raise NotApplicable
    missed = [f"{name} in {list(group)}" for (name, group), seen in is_noticed.items() if not seen]
    assert not missed, f"the row accepts {', '.join(missed)}"


def spoilt(row):
    for dtype in row.types:
        yield f"{dtype} values", partial(_trial, row, dtype, _of_results)
        yield f"{dtype} gradient", partial(_trial, row, dtype, _of_gradients)
