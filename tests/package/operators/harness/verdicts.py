"""Weighs a row's outcomes against its known failures."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from .platforms import AT_HOME, TRAITS


@dataclass(frozen=True)
class Outcome:
    label: str  # "check:which trial"
    failure: str | None = None
    trace: str = ""
    value: object = None


def matches(label, patterns):
    """`patterns` are checks or globs of labels, with | between them."""
    return any(fnmatchcase(label, p if ":" in p else f"{p}:*") for p in patterns.split("|"))


def judge(row, outcomes):
    """Returns the outcomes that are errors, and the failures that were expected."""
    errors, expected = [], set()
    for pattern, known in row.known.items():
        if known.on is None or known.on in TRAITS:
            named = [outcome for outcome in outcomes if matches(outcome.label, pattern)]
            failed = {outcome.label for outcome in named if outcome.failure is not None}
            expected |= failed
            if named and not failed and known.strict and (known.on or AT_HOME):
                errors.append(Outcome(pattern, f"passes, but is listed as known: {known.reason}"))
    errors += [o for o in outcomes if o.failure is not None and o.label not in expected]
    return errors, [outcome for outcome in outcomes if outcome.label in expected]
