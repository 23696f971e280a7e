"""Random operators, by the moments of what they draw, and the densities of the distributions."""

import math

import numpy as np

from operators import (
    ALL_TYPES,
    ARRAYS_ONLY,
    FLOATS,
    IN_PLACE,
    UNREGISTERED,
    Bad,
    Row,
    Sample,
    constant,
    indices,
    positive,
    real,
)

DRAWS = 1500
TOO_FEW = "the guessed sample has too few draws for the statistics"
lgamma = np.vectorize(math.lgamma, otypes=[float])


def has_moments(draws, mean, variance, axis=-1):
    draws = draws.astype("float64")
    error = abs(draws.mean(axis) - mean) / np.sqrt(variance / draws.shape[axis])
    return (error < 5).all() and (abs(draws.var(axis) / variance - 1) < 0.4).all()


def has_frequencies(draws, p):
    counts = np.bincount(draws.ravel().astype(int), minlength=len(p))
    p, n = np.asarray(p), draws.size
    return len(counts) == len(p) and (abs(counts - n * p) <= 5 * np.sqrt(n * p * (1 - p))).all()


# The parameters' names, good values, the mean and variance, and values that have no distribution.
CLASSIC = {
    "uniform": ("low high", (-1.0, 3.0), lambda a, b: ((a + b) / 2, (b - a) ** 2 / 12), []),
    "normal": ("loc scale", (1.0, 2.0), lambda m, s: (m, s**2), [(0.0, -1.0)]),
    "gamma": (
        "alpha beta",
        (3.0, 0.5),
        lambda a, b: (a * b, a * b**2),
        [(-1.0, 1.0), (1.0, -1.0), (np.nan, 1.0)],
    ),
    "exponential": ("lam", (2.0,), lambda lam: (1 / lam, 1 / lam**2), [(-1.0,)]),
    "poisson": ("lam", (20.0,), lambda lam: (lam, lam), [(-1.0,), (np.nan,), (np.inf,)]),
    "negative_binomial": (
        "k p",
        (3, 0.25),
        lambda k, p: (k * (1 - p) / p, k * (1 - p) / p**2),
        [(-1, 0.5), (3, -0.5), (3, 1.5), (3, 0.0)],
    ),
    "generalized_negative_binomial": (
        "mu alpha",
        (4.0, 0.25),
        lambda mu, alpha: (mu, mu + alpha * mu**2),
        [(-1.0, 1.0), (1.0, -1.0)],
    ),
}


def classic_rows(name, parameters, good, moments, wrong):
    def named(values):
        return dict(zip(parameters.split(), values, strict=True))

    def scalars_hold(results, *_, shape=None, dtype=None, **values):
        return has_moments(results[0].ravel(), *moments(*values.values()))

    def arrays(values, factors):
        return [constant(np.multiply(value, factors)) for value in values]

    yield Row(
        f"nd._internal._random_{name}",
        None,
        [Sample(**named(good), shape=(DRAWS,), dtype=dtype) for dtype in FLOATS],
        holds=scalars_hold,
        types=("float32",),
        bad=[Bad(Sample(**named(values), shape=(2,))) for values in wrong],
        random=True,
    )
    yield Row(
        f"nd.random.{name}_like",
        None,
        [Sample(np.ones((2, 16, DRAWS // 32)), **named(good))],
        skip={"blocked:*[45] axes": TOO_FEW},
        holds=scalars_hold,
        bad=[Bad(Sample(np.ones(2), **named(values))) for values in wrong],
        random=True,
    )
    yield Row(
        f"nd.sample_{name}",
        None,
        [Sample(*arrays(good, [1.0, 2.0]), shape=(DRAWS,))],
        holds=lambda results, *values, shape: has_moments(results[0], *moments(*values)),
        returns="float32",
        bad=[Bad(Sample(*arrays(values, [1.0])), f"sample_{name}") for values in wrong],
        random=True,
    )


def weibull_moments(a):
    first, second = np.exp(lgamma(1 + 1 / a)), np.exp(lgamma(1 + 2 / a))
    return first, second - first**2


# Good parameters, the mean and variance, bad parameters, and whether arrays take a gradient.
NUMPY = {
    "uniform": ((-1.0, 3.0), CLASSIC["uniform"][2], None, False),
    "normal": ((1.0, 2.0), CLASSIC["normal"][2], (0.0, -1.0), True),
    "gamma": ((3.0, 0.5), CLASSIC["gamma"][2], (-1.0, 1.0), False),
    "exponential": ((2.0,), lambda s: (s, s**2), (-1.0,), True),
    "logistic": ((1.0, 2.0), lambda m, s: (m, (s * np.pi) ** 2 / 3), (0.0, -1.0), True),
    "gumbel": (
        (1.0, 2.0),
        lambda m, s: (m + s * np.euler_gamma, (s * np.pi) ** 2 / 6),
        (0.0, -1.0),
        True,
    ),
    "rayleigh": ((2.0,), lambda s: (s * (np.pi / 2) ** 0.5, (2 - np.pi / 2) * s**2), (-1.0,), True),
    "weibull": ((2.0,), weibull_moments, (-1.0,), True),
    "pareto": ((20.0,), lambda a: (1 / (a - 1), a / ((a - 1) ** 2 * (a - 2))), (-1.0,), True),
    "power": ((2.0,), lambda a: (a / (a + 1), a / ((a + 2) * (a + 1) ** 2)), (-1.0,), False),
    "chisquare": ((6.0,), lambda df: (df, 2 * df), (-1.0,), False),
    "beta": (
        (2.0, 3.0),
        lambda a, b: (a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))),
        (-1.0, 1.0),
        False,
    ),
    "lognormal": (
        (0.5, 0.125),
        lambda m, s: (np.exp(m + s**2 / 2), np.expm1(s**2) * np.exp(2 * m + s**2)),
        (0.0, -1.0),
        True,
    ),
}


def zero_gradients(heads, *args, **kwargs):
    """Such a sample is a constant to backward, as policy gradients need."""
    return [0 * x for x in (*args, *kwargs.values()) if isinstance(x, np.ndarray)]


def numpy_row(name, good, moments, wrong, gradient, size="size"):
    arrays = [np.multiply(value, [1.0, 1.5]) for value in good]
    shape = {size: (DRAWS, 2) if size == "size" else (DRAWS,)}
    mixed = [(arrays[0], good[1]), (good[0], arrays[1])] if len(good) > 1 else []
    wrong = [wrong, [np.array([value]) for value in wrong]] if wrong else []
    return Row(
        name,
        None,
        [Sample(*values, **shape) for values in (arrays, good, *mixed)],
        holds=lambda results, *values, **_: has_moments(results[0], *moments(*values), axis=0),
        types=("float32",),
        gradient=None if gradient else zero_gradients,
        random=True,
        late=(ValueError,),
        bad=[Bad(Sample(*values), error=Exception) for values in wrong],
    )


def choice_holds(results, a, size, replace=True, p=None):
    (picks,) = results
    population = np.arange(a) if np.ndim(a) == 0 else a
    positions = (picks.reshape(-1, 1) == population).argmax(1)
    if not np.isin(picks, population).all():
        return False
    if replace:
        return has_frequencies(
            positions, np.full(len(population), 1 / len(population)) if p is None else p
        )
    # In a random order, a pick exceeds the one before it half of the time.
    rises = (np.diff(positions) > 0).astype(int)
    early, late = np.array_split(positions, 2)
    unbiased = abs(early.mean() - late.mean()) < 6 * len(population) / np.sqrt(3 * len(positions))
    return len(set(positions)) == picks.size and has_frequencies(rises, [0.5, 0.5]) and unbiased


def is_shuffle(results, x):
    rows = [sorted(map(tuple, array.reshape(len(x), -1).tolist())) for array in (results[0], x)]
    # Two rows stay in order half of the time.
    return rows[0] == rows[1] and (len(x) == 2 or (results[0] != x).any())


def multinomial_holds(results, p, shape, get_prob=False, **_):
    picks, p = results[0].astype(int), p / p.sum(-1, keepdims=True)
    logs = not get_prob or np.allclose(results[1], np.log(np.take_along_axis(p, picks, 1)), 1e-3)
    return logs and all(map(has_frequencies, picks, p))


def zipfian_holds(results, range_max, shape):
    picks, tries = results
    distinct = all(len(set(row)) == shape[1] for row in picks)
    small_first = np.median(picks) < range_max / 4
    return distinct and small_first and picks.max() < range_max and (tries >= shape[1]).all()


def negative_binomial(x, k, p):
    return lgamma(x + k) - lgamma(x + 1) - lgamma(k) + k * np.log(p) + x * np.log1p(-p)


COUNTS = constant([[0.0, 1, 4], [2, 3, 7]])
POINTS, FIRST, SECOND = positive(2, 3), positive(2), positive(2, seed=1)
LOG_DENSITIES = {
    "uniform": ((POINTS, FIRST - 2, SECOND + 2), lambda x, a, b: 0 * x - np.log(b - a)),
    "normal": (
        (POINTS, FIRST, SECOND),
        lambda x, m, s: -(((x - m) / s) ** 2) / 2 - np.log(s * (2 * np.pi) ** 0.5),
    ),
    # Here beta is a rate, though the sampler's is a scale.
    "gamma": (
        (POINTS, FIRST, SECOND),
        lambda x, a, b: a * np.log(b) + (a - 1) * np.log(x) - b * x - lgamma(a),
    ),
    "exponential": ((POINTS, FIRST), lambda x, lam: np.log(lam) - lam * x),
    "poisson": ((COUNTS, FIRST), lambda x, lam: x * np.log(lam) - lam - lgamma(x + 1)),
    "negative_binomial": ((COUNTS, FIRST + 1, SECOND / 3), negative_binomial),
    "generalized_negative_binomial": (
        (COUNTS, FIRST, SECOND),
        lambda x, mu, alpha: negative_binomial(x, 1 / alpha, 1 / (mu * alpha + 1)),
    ),
    "dirichlet": (
        (positive(2, 4, 3) / positive(2, 4, 3).sum(-1, keepdims=True), positive(2, 3)),
        lambda x, a: ((a - 1) * np.log(x) - lgamma(a)).sum(-1) + lgamma(a.sum(-1)),
    ),
}


def density_row(name, arrays, log_density):
    def reference(x, *parameters, is_log):
        added = (-2,) if name == "dirichlet" else tuple(range(1, x.ndim))
        logs = log_density(x, *(np.expand_dims(p, added) for p in parameters))
        return logs if is_log else np.exp(logs)

    samples = [Sample(*arrays, is_log=is_log) for is_log in (False, True)]
    # The normal density keeps its constant in float32.
    types = ("float32",) if name == "normal" else ("float32", "float64")
    return Row(f"nd.random_pdf_{name}", reference, samples, types=types)


def drawing(name, samples, holds, types=("float32",), **options):
    return Row(name, None, samples, holds=holds, types=types, random=True, **options)


FOR_MATRICES = "the property is written for matrices"
P = np.array([0.125, 0.5, 0, 0.375])

ROWS = [
    *(row for name, facts in CLASSIC.items() for row in classic_rows(name, *facts)),
    *(numpy_row(f"np.random.{name}", *facts) for name, facts in NUMPY.items()),
    numpy_row("npx.random.uniform_n", *NUMPY["uniform"], size="batch_shape"),
    numpy_row("npx.random.normal_n", *NUMPY["normal"], size="batch_shape"),
    *(density_row(name, *facts) for name, facts in LOG_DENSITIES.items()),
    drawing(
        "nd.random.randint",
        [Sample(-2, 3, shape=(DRAWS,), dtype=dtype) for dtype in ("int32", "int64")],
        lambda results, low, high, **_: has_frequencies(results[0] - low, [0.2] * 5),
        bad=[Bad(Sample(3, 3, shape=(2,)))],
    ),
    drawing(
        "np.random.randint",
        [Sample(-2, 3, size=(DRAWS,))],
        lambda results, low, high, **_: has_frequencies(results[0] - low, [0.2] * 5),
    ),
    drawing(
        "npx.random.bernoulli",
        [
            Sample(prob=np.array([0.25, 0.5]), size=(DRAWS, 2)),
            Sample(prob=0.25, size=(DRAWS, 2)),
            Sample(logit=np.array([-1.0, 2]), size=(DRAWS, 2)),
        ],
        lambda results, size, prob=None, logit=None: has_moments(
            results[0], p := 1 / (1 + np.exp(-logit)) if prob is None else prob, p * (1 - p), 0
        ),
        gradient=zero_gradients,
        late=(ValueError,),
    ),
    drawing(
        "np.random.choice",
        [
            Sample(4, size=DRAWS, p=constant(P)),
            Sample(constant([3.0, 5, 8]), size=(DRAWS // 2, 2)),
            *(Sample(300, size=size, replace=False) for size in (300, 200, 100)),
            Sample(256, size=200, replace=False, p=constant(np.full(256, 1 / 256))),
        ],
        choice_holds,
        returns=lambda dtype: None,
        bad=[
            Bad(Sample(3, size=4, replace=False), "choice.*size"),
            Bad(Sample(0, size=2), error=ValueError),
            Bad(Sample(5, size=2, p=P), "choice.*p "),
            Bad(Sample(4, size=2, p=P / 2), "choice.*p "),
            Bad(Sample(4, size=2, p=np.array([1.5, -0.5, 0, 0])), "choice.*p "),
            Bad(Sample(4, size=4, p=P, replace=False), "choice.*p "),
        ],
    ),
    drawing(
        "np.random.choice gradient",
        [Sample(np.array([3.0, 5, 8]), size=20)],
        lambda results, a, size: np.isin(results[0], a).all(),
    ),
    drawing(
        "nd.random.multinomial",
        [
            Sample(
                constant(total * np.array([P, P[::-1]])),
                shape=(DRAWS,),
                get_prob=get_prob,
                dtype="int32",
            )
            for total, get_prob in ((1, False), (1, True), (0.5, True))
        ],
        multinomial_holds,
        skip={"blocked": FOR_MATRICES},
        types=FLOATS,
        returns="int32",
        bad=[Bad(-P, "multinomial.*data"), Bad(0 * P, "multinomial.*data")],
    ),
    drawing(
        "nd.random.multinomial gradient",
        [Sample(positive(2, 3) / positive(2, 3).sum(1, keepdims=True), shape=(4,), get_prob=True)],
        lambda results, p, **_: np.allclose(
            np.exp(results[1]), np.take_along_axis(p, results[0], 1)
        ),
        returns="int32",
        skip={"blocked": FOR_MATRICES},
    ),
    drawing(
        "np.random.multinomial",
        [Sample(DRAWS, P), Sample(DRAWS, P.tolist(), size=(1,))],
        lambda results, n, p, **_: (
            results[0].sum() == n and has_frequencies(np.repeat(range(4), results[0].ravel()), p)
        ),
        returns="int64",
        gradient=zero_gradients,
        no_symbol=ARRAYS_ONLY,
        bad=[Bad(Sample(-1, P), "multinomial.*n "), Bad(Sample(3, -P), "multinomial.*pvals")],
    ),
    drawing(
        "nd._internal._sample_unique_zipfian",
        [Sample(range_max=1000, shape=(2, 40))],
        zipfian_holds,
    ),
    drawing(
        "nd.random.shuffle",
        [real(20), real(10, 2)],
        is_shuffle,
        types=ALL_TYPES,
        no_gradient=UNREGISTERED,
    ),
    drawing(
        "np.random.shuffle",
        [real(20), real(10, 2), indices(range(20))],
        is_shuffle,
        mutates=(0,),
        no_gradient=IN_PLACE,
        no_symbol=IN_PLACE,
    ),
    drawing(
        "np.random.multivariate_normal",
        [Sample(np.array([1.0, 2]), np.array([[1, 0.5], [0.5, 2]]), size=(DRAWS,))],
        lambda results, mean, cov, size: (
            has_moments(results[0], mean, np.diag(cov), 0)
            and abs(np.cov(results[0].T) - cov).max() < 0.3
        ),
        no_gradient="NumPy draws it",
        skip={"blocked": FOR_MATRICES},
    ),
]
