"""The part of the table that every build runs. A row is right, or is listed and raises."""

import pytest

from operators.harness import platforms
from operators.harness.row import family_names, rows_of
from operators.harness.runner import QUICK, running
from operators.harness.verdicts import judge

pytestmark = pytest.mark.skipif(
    not platforms.OUR_OPERATORS, reason="the stock operators keep their faults"
)
REFUSED = platforms.refused_rows()
# On linux-64 `./feedstock test` runs the whole table.
CHECKS = QUICK if {"linux", "x86"} <= platforms.TRAITS else (*QUICK, "gradient", "add")


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize("family", family_names())
def test_values(runner, family):
    listed = {line.partition(": ")[2] for line in REFUSED if line.startswith(f"{family}: ")}
    errors = runner.errors(family, [name for name in rows_of(family) if name not in listed], CHECKS)
    for name in listed:
        outcomes = runner.run(family, name, [check for check in CHECKS if check != "ours"])
        failures, known = judge(rows_of(family)[name], outcomes)
        if not failures and not any(each.has_raised for each in known):
            errors.append(f"{name} passes, but is listed as refused")
        errors += [
            f"{name} | {each.label} | {each.failure}"
            for each in failures
            if not each.has_raised and "has no attribute" not in each.failure
        ]
    assert not errors, "\n".join(errors)
