"""What a row says about an operator."""

import functools
import importlib
import pkgutil
from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

from .. import families
from .samples import as_sample

FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int32", "int64", "int8", "uint8")
ALL_TYPES = FLOATS + INTEGERS
# The usual reasons to opt out.
UNREGISTERED = "the engine registers no gradient"
IN_PLACE = "it writes into an array that it is given"
ARRAYS_ONLY = "it is defined for arrays, not for symbols"


@dataclass(frozen=True)
class Known:
    """A fault that is not fixed. It is an error if none of the trials that it names fails."""

    reason: str
    on: tuple[str, ...] = ()  # any of these `platforms.TRAITS`; none is everywhere
    # The trials may raise or pass, as the processor decides. A wrong answer is still an error.
    may_raise: bool = False


@dataclass(frozen=True)
class Accuracy:
    """An operator that is less accurate than its type."""

    like: str  # a key of `comparing.TOLERANCES`
    reason: str


@dataclass(frozen=True)
class Bad:
    """Arguments that must raise, at the call or when the result is read."""

    sample: object
    match: str = ""
    error: type | None = None  # None is MXNetError


@dataclass(eq=False)
class Row:
    # "nd.linalg.gemm", "np.add" or "npx.relu". Words after a space tell rows apart.
    name: str
    # Takes a sample's arguments, with NumPy arrays. Returns one array, or a list or tuple in which
    # None stands for an output that is not compared.
    reference: Callable | None
    # Each is a Sample, a tuple of positional arguments, or one array.
    samples: list
    _: KW_ONLY
    # (F, *arguments), as in hybrid_forward, in place of the function that the name gives.
    call: Callable | None = None
    # Most checks use the first.
    types: tuple = ("float32", "float64")
    # The first output's type, or a function of the type under test, if it is another.
    returns: str | Callable | None = None
    # (head gradients, *arguments) -> a gradient for each input, in place of the reference's slope.
    gradient: Callable | None = None
    # Why the gradient checks do not apply. Backward must then raise, or be right all the same.
    no_gradient: str = ""
    # The reference in training mode, if it is another.
    training: Callable | None = None
    # (results, *arguments) -> bool: a property, beside the reference or in its place.
    holds: Callable | None = None
    # (*results) -> what to compare, where several answers are right.
    normalise: Callable | None = None
    # Which of the arrays the call changes. Their new values follow the outputs.
    mutates: tuple = ()
    # Seeds before each call.
    random: bool = False
    # Why the checks on graphs do not apply.
    no_symbol: str = ""
    # Samples that are big enough to be split among threads.
    large: list = ()
    bad: list = ()
    # What the operator is documented to raise when its result is read, beside MXNetError.
    late: tuple = ()
    accuracy: Accuracy | None = None
    # Asserts that our code computed the result.
    ours: bool = False
    # These map a check, or a pattern of trials such as "mistakes:*empty*", to a reason.
    known: dict = field(default_factory=dict)
    skip: dict = field(default_factory=dict)

    def __post_init__(self):
        assert self.reference or self.holds, f"{self.name} has nothing to be compared with"
        assert isinstance(self.samples, list) and self.samples, f"{self.name} needs a list"
        reasons = [self.no_gradient, self.no_symbol, *self.skip.values()]
        assert all(isinstance(each, str) for each in reasons), f"{self.name} must give reasons"
        self.samples = [as_sample(sample) for sample in self.samples]
        self.large = [as_sample(sample) for sample in self.large]
        self.known = {k: Known(v) if isinstance(v, str) else v for k, v in self.known.items()}

    @property
    def is_numpy(self):
        return self.name.startswith(("np.", "npx."))


def family_names():
    return [m.name for m in pkgutil.iter_modules(families.__path__) if not m.name.startswith("_")]


@functools.cache
def rows_of(family):
    """By name. A repeated name gets a number."""
    rows, seen = {}, Counter()
    for row in importlib.import_module(f"{families.__name__}.{family}").ROWS:
        seen[row.name] += 1
        rows[row.name + (f" {seen[row.name]}" if seen[row.name] > 1 else "")] = row
    return rows
