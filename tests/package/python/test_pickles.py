"""Optimizer states, and what a parameter server is sent, build objects and call nothing else."""

import collections
import copyreg
import functools
import importlib
import io
import pickle
import sys

import mxnet as mx
import pytest
from mxnet._safety import optimizer_states

PROGRAM = """
import collections, dataclasses, enum, mxnet as mx
calls = []
def log(*words): calls.append(words)
def half(step): return 0.5
class Logger:
    def __init__(self, *words): log(*words)
    def append(self, word): log(word)
class Kind(enum.Enum):
    SLOW = 1
Range = collections.namedtuple("Range", "low high")
@dataclasses.dataclass
class Settings:
    kind: Kind
    range: Range
class Own(mx.optimizer.SGD): pass
class Derived(Own): pass
class Schedule(mx.lr_scheduler.LRScheduler):
    def __call__(self, step): return self.shape(step)
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    (tmp_path / "own_program.py").write_text(PROGRAM)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_program")
    sys.modules.pop("own_program")


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def loaded(saved, protocol=None):
    return optimizer_states.load(io.BytesIO(pickle.dumps(saved, protocol)), mx.optimizer.SGD())


def with_attributes(optimizer, **attributes):
    vars(optimizer).update(attributes)
    return optimizer


ATTEMPTS = {
    "a function": lambda own: Reduced(own.log, ("x",)),
    "a constructor": lambda own: Reduced(own.Logger, ("x",)),
    "one through copyreg": lambda own: Reduced(copyreg._reconstructor, (own.Logger,) * 2 + ("x",)),
    "a method": lambda own: Reduced(
        copyreg._reconstructor, (own.Logger, object, None), None, iter("x")
    ),
    "a later call": lambda own: functools.partial(own.log, "x"),
    "a factory": lambda own: collections.defaultdict(own.log),
    "a schedule": lambda own: with_attributes(own.Own(), lr_scheduler=own.log),
    "a hidden method": lambda own: with_attributes(own.Own(), update=own.log),
    "an address": lambda own: Reduced(mx.nd.NDArray, (1234,)),
}


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("attempt", ATTEMPTS.values(), ids=ATTEMPTS)
def test_nothing_of_the_program_is_called(program, attempt, protocol):
    with pytest.raises(pickle.UnpicklingError, match="MXNET_TRUST_OPTIMIZER_STATES"):
        loaded(attempt(program), protocol)
    assert program.calls == []


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_programs_own_optimizer_keeps_its_helpers(program, protocol):
    schedule = with_attributes(program.Schedule(), shape=program.half)
    settings = program.Settings(program.Kind.SLOW, program.Range(1, 2))
    saved = with_attributes(program.Derived(lr_scheduler=schedule), settings=settings)
    optimizer = loaded(saved, protocol)
    assert type(optimizer) is program.Derived
    assert (optimizer.learning_rate, optimizer.settings) == (0.5, settings)


def test_only_a_module_that_declares_the_optimizer_is_imported(program):
    sent = optimizer_states.sendable(program.Derived(momentum=0.5))
    del sys.modules["own_program"]
    with pytest.raises(pickle.UnpicklingError, match="Logger"):
        optimizer_states.load(io.BytesIO(b"cown_program\nLogger\n."))
    assert "own_program" not in sys.modules
    assert optimizer_states.received(sent).momentum == 0.5
