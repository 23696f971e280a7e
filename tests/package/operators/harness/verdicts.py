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

    @property
    def has_raised(self):
        return self.failure.startswith("MXNetError: ")


def matches(label, patterns):
    """`patterns` are checks or globs of labels, with | between them."""
    return any(fnmatchcase(label, p if ":" in p else f"{p}:*") for p in patterns.split("|"))


def judge(row, outcomes):
    """Returns the outcomes that are errors, and the failures that were expected."""
    errors, expected = [], set()
    for pattern, known in row.known.items():
        if not known.on or TRAITS.intersection(known.on):
            named = [outcome for outcome in outcomes if matches(outcome.label, pattern)]
            failed = [outcome for outcome in named if outcome.failure is not None]
            expected |= {o.label for o in failed if o.has_raised or not known.may_raise}
            if named and not failed and not known.may_raise and (known.on or AT_HOME):
                errors.append(Outcome(pattern, f"passes, but is listed as known: {known.reason}"))
    errors += [o for o in outcomes if o.failure is not None and o.label not in expected]
    return errors, [outcome for outcome in outcomes if outcome.label in expected]
