"""Functions of two arrays or of an array and a number, and the choice between two."""

import numpy as np

from operators import FLOATS, UNREGISTERED, Bad, Row, Sample, constant, positive, real

SIGNED = (*FLOATS, "int32", "int64", "int8")
WHOLE = ("int32", "int64", "int8", "uint8")
A, B = real(2, 3), real(2, 3, seed=1)
P, Q = positive(2, 3), positive(2, 3, seed=1)
IMAGES = positive(3, 16, 33, 31)
TIES = constant([[0, 1, 2], [2, 0, 1]]), constant([[0, 2, 1], [2, 1, 0]])
LONG = np.array([2**53 + 1, -(2**40) - 3, 123456789])
MASK = np.array([[True, False, True], [False, False, True]])

# These reach each way of repeating an operand, and of adding up its gradient.
SPREADS = [(31,), (33, 1), (1, 16, 1, 1), (3, 1, 33, 31), (3, 16, 1, 31), (1,)]
LARGE = [(IMAGES, positive(*shape, seed=1)) for shape in SPREADS]
LARGE += [(positive(500, 1), positive(1, 112)), (positive(1, 16, 1, 1, seed=1), IMAGES)]
LARGE += [(positive(3, 110, 101), positive(3, 1, 101, seed=1))]

# NumPy's name: mx.nd's names for equal shapes, broadcasts, f(x, number) and f(number, x).
ARITHMETIC = {
    "add": ("elemwise_add", "add", "plus", None),
    "subtract": ("elemwise_sub", "sub", "minus", "rminus"),
    "multiply": ("elemwise_mul", "mul", "mul", None),
    "true_divide": ("elemwise_div", "div", "div", "rdiv"),
    "mod": ("_internal._mod", "mod", "mod", "rmod"),
    "power": ("_internal._power", "power", "power", "rpower"),
    "maximum": ("_internal._maximum", "maximum", "maximum", None),
    "minimum": ("_internal._minimum", "minimum", "minimum", None),
    "hypot": ("_internal._hypot", "hypot", "hypot", None),
}
COMPARISONS = ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal"]
LOGIC = ["logical_and", "logical_or", "logical_xor"]


def ours(name, reference, *samples, types=FLOATS, **options):
    return Row(name, reference, list(samples), types=types, ours=True, **options)


def exact(name, reference, *samples, **options):
    return ours(f"{name} exact", reference, *samples, types=("int64",), **options)


def ldexp(a, b):
    return a * 2.0**b


def arithmetic_rows(name, same, broadcast, second, first):
    function = getattr(np, name)
    a, b = (P, Q) if name == "power" else (A, B)
    types = SIGNED if name in ("add", "subtract", "multiply", "maximum", "minimum") else FLOATS
    large = {"add": LARGE[:3], "multiply": LARGE}.get(name, [])
    spread = [(a, b[0]), (a[:, :1], b)]
    yield ours(f"nd.{same}", function, (a, b), types=types)
    yield ours(f"nd.broadcast_{broadcast}", function, *spread, types=types, large=large)
    yield ours(f"np.{name}", function, *spread, (a, 1.25), (1.25, b))
    yield ours(
        f"nd._internal._{second}_scalar",
        lambda x, scalar: function(x, scalar),
        Sample(a, scalar=1.25),
    )
    if first:
        yield ours(
            f"nd._internal._{first}_scalar",
            lambda x, scalar: function(scalar, x),
            Sample(b, scalar=1.25),
        )


def truth_rows(name):
    def function(a, scalar):
        return 1.0 * getattr(np, name)(a, scalar)

    legacy = name.replace("less", "lesser")
    options = dict(types=("float32", "int32"))
    yield ours(f"nd._internal._{legacy}", function, TIES, **options)
    yield ours(f"nd.broadcast_{legacy}", function, (TIES[0], constant([0, 1, 1])), **options)
    numbers = [Sample(TIES[0], scalar=number) for number in (1, 0.5)]
    yield ours(f"nd._internal._{legacy}_scalar", function, *numbers, **options)
    if name in COMPARISONS:
        samples = TIES, (TIES[0], 1), (1.5, TIES[1])
        yield ours(f"np.{name}", getattr(np, name), *samples, returns="bool", **options)


def zero_gradients(heads, *arrays):
    return [0 * x for x in arrays if np.ndim(x)]


def where_by_rows(condition, x, y):
    return np.where(condition if condition.ndim > 1 else condition[:, None], x, y)


ROWS = [
    *(row for name, names in ARITHMETIC.items() for row in arithmetic_rows(name, *names)),
    *(row for name in COMPARISONS + LOGIC for row in truth_rows(name)),
    ours("nd._internal._grad_add", np.add, (A, B), no_gradient=UNREGISTERED),
    ours("np.copysign", np.copysign, (A, B[0]), (A, -1.0), (2.0, B)),
    ours("np.arctan2", np.arctan2, (A, B[0]), (A, -1.5), (1.5, B)),
    ours("np.ldexp", ldexp, (A, B[0]), (A, 2.0), (1.5, B)),
    *(
        ours(f"np.{name}", getattr(np, name), (A, B[0]), (A, 6), types=WHOLE)
        for name in ("lcm", "bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    ours(
        "nd.add_n",
        lambda *terms: sum(terms),
        *(tuple(real(2, 3, seed=i) for i in range(count)) for count in (2, 1, 3, 6)),
        types=SIGNED,
        large=[(IMAGES, IMAGES)],
    ),
    ours("np.add mixed", np.add, (A, constant([1, 2, 3], "int32")), (MASK, A)),
    ours(
        "np.power at zero",
        np.power,
        (np.zeros(2), 0.0),
        (0.0, np.array([1.0, 2.0])),
        (np.zeros(2), np.array([2.0, 3.0])),
        gradient=zero_gradients,
    ),
    ours("np.power of negatives", np.power, *((A, n) for n in (2, 3, 4, -3)), (constant(A), 0.5)),
    ours("np.mod by zero", np.mod, (constant([1, -1]), 0)),
    exact("np.add", np.add, (LONG, 1), (LONG, 2**53 + 1)),
    exact("np.subtract", np.subtract, (5, LONG)),
    exact("np.mod", np.mod, (LONG, 1000), (LONG, np.array([-7, 0, 11])), (2**53 + 1, LONG)),
    exact("np.power", np.power, (np.array([7, -11]), 17), (3, np.array([39, 0]))),
    exact(
        "nd.broadcast_div",
        lambda a, b: np.sign(a * b) * (abs(a) // abs(b)),
        (LONG, np.array([-1, 2, 7])),
        bad=[Bad((LONG, np.array([1, 0, 1])), "division by zero")],
    ),
    exact(
        "nd._internal._rdiv_scalar",
        lambda x, scalar: scalar // x,
        Sample(np.array([1, 3]), scalar=2**40 + 1),
        bad=[Bad(Sample(np.array([0]), scalar=1), "division by zero")],
    ),
    *(
        ours(
            f"np.{name} of integers by a fraction",
            getattr(np, name),
            (np.array([1, 3]), 0.5),
            (2.5, np.array([1, 3], "uint8")),
            (MASK, 0.5),
            types=("float64",),
        )
        for name in ("add", "subtract", "multiply", "power", "maximum")
    ),
    ours(
        "nd.where",
        where_by_rows,
        (constant(0.5 * MASK), A, B),
        (constant([0, 1]), A, B),
        (constant(1e-60 * MASK, "float64"), A, B),
        large=[(constant(1.0 * (IMAGES > 1)), IMAGES, -IMAGES)],
    ),
    ours(
        "nd.where of integers",
        where_by_rows,
        (constant(0.5 * MASK, "float32"), A, B),
        types=WHOLE,
    ),
    ours(
        "np.where",
        np.where,
        (MASK, A, B[0]),
        (MASK[0], A[:, :1], B),
        *((MASK, *pair) for x in (A, A[0]) for pair in [(x, -1.0), (-1.0, x)]),
    ),
    ours("np.where of numbers", np.where, (MASK, 5, 7), types=("float32",)),
    ours(
        "np.where of integers or a fraction",
        np.where,
        (MASK[0], np.arange(3), 0.5),
        types=("float64",),
    ),
    Row(
        "nd.contrib.allclose",
        lambda a, b, **tolerances: np.array(np.allclose(a, b, **tolerances), "int64"),
        [Sample(A, other, rtol=0.01, atol=0.001, equal_nan=False) for other in (A * 1.001, B)],
        returns="uint8",
        no_gradient=UNREGISTERED,
    ),
    Row(
        "np.less of two types",
        np.less,
        [(constant([1, 2], "int32"), constant([1.5, 1.5], "float32"))],
        types=("float32",),
        returns="bool",
    ),
]
