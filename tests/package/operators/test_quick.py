"""The part of the table that every build runs."""

import pytest

from operators.harness import platforms
from operators.harness.row import family_names, rows_of
from operators.harness.runner import QUICK, running

pytestmark = pytest.mark.skipif(
    not (platforms.OUR_OPERATORS or platforms.SOME_OF_OURS),
    reason="the stock operators keep their faults",
)
FAILING = platforms.failing_rows()


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize("family", family_names())
def test_values(runner, family):
    listed = {line.partition(": ")[2] for line in FAILING if line.startswith(f"{family}: ")}
    errors = runner.errors(family, [name for name in rows_of(family) if name not in listed], QUICK)
    errors += [
        f"{name} passes, but is listed as failing"
        for name in listed
        if not runner.errors(family, [name], QUICK)
    ]
    assert not errors, "\n".join(errors)
