"""The table finds faults that were planted for it."""

import pytest
from operators.harness.runner import running


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize(
    ("row", "check", "message"),
    [
        ("value", "values", "6 of 6 differ"),
        ("type", "types", "is float32, not float64"),
        ("gradient", "gradient", "slope"),
        ("add", "add", "with add"),
        ("symbol", "hybrid", "differ"),
        ("symbol", "static", "differ"),
        ("symbol", "bound", "differ"),
        ("out", "out", "is nan"),
        ("accepts", "bad", "nothing was raised"),
        ("crash", "values", "CRASH (SIGABRT)"),
        ("hang", "values", "HANG"),
        ("mistake", "mistakes", "empty axis 0 | CRASH"),
        ("lax", "spoilt", "the row accepts"),
        ("opts-out", "no-gradient", "slope 0"),
        ("channels", "blocked", "differ"),
        ("excused", "values", "differ"),
        ("mended", "values", "passes, but is listed as known"),
    ],
)
def test_a_fault_fails_its_row_alone(runner, row, check, message):
    errors = runner.errors("_faulty", [f"nd.{row}", "nd.right"], [check])
    assert errors
    assert all(error.startswith(f"nd.{row} |") and message in error for error in errors), errors


def test_a_known_failure_is_no_error(runner):
    assert not runner.errors("_faulty", ["nd.known"], ["values"])
