"""The part of the table that every build runs."""

import pytest

from operators.harness import platforms
from operators.harness.row import family_names, rows_of
from operators.harness.runner import QUICK, running


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize("family", family_names())
def test_values(runner, family):
    names = list(rows_of(family))
    if not platforms.OUR_OPERATORS:
        recorded = platforms.recorded_rows()
        names = [name for name in names if f"{family}: {name}" in recorded]
        if not names:
            pytest.skip("no row is recorded as passing on this platform")
    errors = runner.errors(family, names, QUICK)
    assert not errors, "\n".join(errors)
