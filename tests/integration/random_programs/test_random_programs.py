"""About a minute of random programs, and that the search can find a fault."""

from random_programs.program import generate
from random_programs.search import Worker

COUNT = 400
PLANTED = """
import os
from random_programs import running, steps
steps.STEPS["clip"] = lambda *_: (lambda _, x: x, *[lambda _, x: x * 1.01] * 2)
steps.STEPS["softmax"] = lambda *_: (lambda _, x: x, *[lambda _, x: os._exit(1)] * 2)
running.main()
"""


def test_no_program_differs_from_pytorch():
    with Worker() as worker:
        failures = list(worker.failures(range(COUNT)))
    assert not failures, "\n".join(failures)
    assert worker.gradients > COUNT


def test_a_wrong_value_is_shrunk_to_its_step_and_a_crash_fails_one_program(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(PLANTED)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    program = generate(0) | {"steps": [["dense", 0], ["clip", 0], ["reshape", 0]]}
    with Worker("planted") as worker:
        assert worker.failure_of(program | {"steps": [["softmax", 0]]}) == "it crashed"
        smallest, failure = worker.shrunk(program, worker.failure_of(program))
    assert (smallest["steps"], len(smallest["calls"])) == ([["clip", 0]], 1)
    assert "is off by" in failure
