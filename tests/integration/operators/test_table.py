"""The whole operator table. `python -m operators`, in tests/package, runs any part of it."""

import pytest
from operators.harness import engine_list, platforms
from operators.harness.checks import CHECKS
from operators.harness.row import family_names, rows_of
from operators.harness.runner import running

pytestmark = pytest.mark.skipif(
    not platforms.OUR_OPERATORS, reason="the stock operators keep their faults"
)


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize("family", family_names())
def test_every_check(runner, family):
    errors = runner.errors(family, rows_of(family), CHECKS)
    assert not errors, "\n".join(errors)


@pytest.mark.parametrize("family", family_names())
def test_every_row_fails_if_its_values_or_gradients_are_spoilt(runner, family):
    errors = runner.errors(family, rows_of(family), ["spoilt"])
    assert not errors, "\n".join(errors)


def test_every_operator_has_a_row(runner):
    assert not engine_list.needing_rows() - runner.operators()
