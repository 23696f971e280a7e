"""Optimizers' updates. A reference gives the new weight, and then the new states."""

from functools import partial
from operator import attrgetter

import numpy as np

from operators import UNREGISTERED, Row, Sample, constant, positive, real, row_sparse


def clipped(g, bound):
    return g if bound < 0 else np.clip(g, -bound, bound)


def sgd_mom(w, g, m, lr, momentum=0, wd=0, rescale_grad=1, clip_gradient=-1):
    m = momentum * m - lr * (wd * w + clipped(rescale_grad * g, clip_gradient))
    return w + m, m


def sgd(w, g, **keywords):
    return sgd_mom(w, g, 0, **keywords)[:1]


def nag(w, g, m, momentum, **keywords):
    _, after = sgd_mom(w, g, m, momentum=momentum, **keywords)
    return w - momentum * m + (1 + momentum) * after, after


def signum(w, g, m, lr, momentum, wd_lh, **keywords):
    _, m = sgd_mom(w, g, m, 1 - momentum, momentum, **keywords)
    return (1 - lr * wd_lh) * w + lr * np.sign(m), m


def moments(g, m, v, beta1, beta2):
    return beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g


def adam(w, g, m, v, lr, beta1, beta2, epsilon, wd, rescale_grad, clip_gradient=-1):
    m, v = moments(clipped(rescale_grad * g + wd * w, clip_gradient), m, v, beta1, beta2)
    return w - lr * m / (np.sqrt(v) + epsilon), m, v


def adamw(w, g, m, v, rescale_grad, eta, wd, **keywords):
    after, m, v = adam(w, g, m, v, wd=0, rescale_grad=rescale_grad, **keywords)
    return w + eta * (after - w - wd * w), m, v


def lamb_direction(w, g, m, v, t, beta1, beta2, epsilon, wd, rescale_grad, clip_gradient):
    m, v = moments(clipped(rescale_grad * g, clip_gradient), m, v, beta1, beta2)
    return m / (1 - beta1**t) / (np.sqrt(v / (1 - beta2**t)) + epsilon) + wd * w, m, v


def lamb_step(w, g, r1, r2, lr, lower_bound, upper_bound):
    return (w - lr * np.clip(r1, lower_bound, upper_bound) / r2 * g,)


def lamb(w, g, m, v, lr, **keywords):
    g, m, v = lamb_direction(w, g, m, v, **keywords)
    return w - lr * np.linalg.norm(w) / np.linalg.norm(g) * g, m, v


def rmsprop(w, g, n, lr, gamma1, epsilon, wd, rescale_grad, clip_gradient, clip_weights):
    g = clipped(rescale_grad * g + wd * w, clip_gradient)
    n = gamma1 * n + (1 - gamma1) * g * g
    return clipped(w - lr * g / np.sqrt(n + epsilon), clip_weights), n


def centred_rmsprop(
    w, g, n, m, delta, lr, gamma1, gamma2, epsilon, wd, rescale_grad, clip_gradient
):
    g = clipped(rescale_grad * g + wd * w, clip_gradient)
    m, n = moments(g, m, n, gamma1, gamma1)
    delta = gamma2 * delta - lr * g / np.sqrt(n - m * m + epsilon)
    return w + delta, n, m, delta


def ftrl(w, g, z, n, lr, lamda1, beta, wd, rescale_grad, clip_gradient):
    g = clipped(rescale_grad * g, clip_gradient)
    z, n = z + g - (np.sqrt(n + g * g) - np.sqrt(n)) * w / lr, n + g * g
    return (np.sign(z) * lamda1 - z) / ((beta + np.sqrt(n)) / lr + wd) * (abs(z) > lamda1), z, n


def ftml(w, g, d, v, z, lr, t, beta1, beta2, epsilon, wd, rescale_grad):
    z, v = moments(rescale_grad * g + wd * w, z, v, beta1, beta2)
    after = (1 - beta1**t) / lr * (np.sqrt(v / (1 - beta2**t)) + epsilon)
    z = z - (after - beta1 * d) * w
    return -z / after, after, v, z


def mixed(update):
    """The last array is the weight in float32, which the update reads and keeps."""

    def reference(_, *arrays, **keywords):
        results = update(arrays[-1], *arrays[:-1], **keywords)
        return (*results, results[0])

    return reference


def several(update, each):
    """For `each` arrays of one weight after another, with a list for each keyword in the plural."""

    def reference(*arrays, num_weights, lrs=None, wds=None, **keywords):
        if lrs is None:
            *arrays, lrs, wds = arrays
        results = [
            update(*arrays[i * each : (i + 1) * each], lr=lrs[i], wd=wds[i], **keywords)
            for i in range(num_weights)
        ]
        return [r[0] for r in results] + [state for r in results for state in r[1:]]

    return reference


def arrays(states="", shape=(3, 7), is_mixed=False):
    """A weight, its gradient, and a state for each letter: r for real and p for positive."""
    makers = dict(r=real, p=positive)
    made = [makers[letter](*shape, seed=seed) for seed, letter in enumerate("rr" + states)]
    if is_mixed:
        return [*made[:2], *(constant(x, "float32") for x in (*made[2:], made[0]))]
    return made


def row(name, reference, given, keywords, mutates=None, is_mixed=False, **fields):
    return Row(
        f"nd.{name}",
        reference,
        [Sample(*given, **keywords)],
        mutates=tuple(range(2, len(given))) if mutates is None else mutates,
        no_gradient=UNREGISTERED,
        no_symbol="optimizers call it on arrays, and most of these symbols cannot be composed",
        **{"types": ("float16",) if is_mixed else ("float32", "float64"), **fields},
    )


def update(name, reference, states, keywords, ours=False):
    large = [Sample(*arrays(states, (130, 301)), **keywords)] if ours else []
    return row(f"{name}_update", reference, arrays(states), keywords, large=large, ours=ours)


def mixed_update(name, reference, states, keywords):
    return row(
        f"mp_{name}_update",
        mixed(reference),
        arrays(states, is_mixed=True),
        keywords,
        is_mixed=True,
    )


def two_weights(states, is_mixed):
    given = [*arrays(states, (3, 7), is_mixed), *arrays(states, (5,), is_mixed)]
    return given, tuple(i for i in range(len(given)) if i % (len(given) // 2) >= 2)


def multi_sgd(name, reference, states, is_mixed, is_preloaded):
    given, mutates = two_weights(states, is_mixed)
    reference = several(mixed(reference) if is_mixed else reference, len(given) // 2)
    keywords = dict(num_weights=2, **SCALED, **(dict(momentum=0.75) if states else {}))
    if is_preloaded:
        given += [constant(values, "float32") for values in RATES.values()]
    else:
        keywords |= RATES
    name = f"{'preloaded_' * is_preloaded}multi_{'mp_' * is_mixed}{name}_update"
    return row(
        name, reference, given, keywords, mutates, is_mixed, ours=not is_mixed and not is_preloaded
    )


def multi(name, reference, is_mixed, extra, keywords):
    """These take the same `extra` arrays, and the same value of each keyword, for both weights."""
    given, mutates = two_weights("rp", is_mixed)
    each = len(given) // 2

    def one(*arrays, **named):
        return (mixed(reference) if is_mixed else reference)(*arrays, **named)

    def both(*arrays, **named):
        named = {SINGULAR.get(k, k): v[0] if k in SINGULAR else v for k, v in named.items()}
        named |= dict(rescale_grad=arrays[-1]) if extra else {}
        rates = dict(lrs=named.pop("lrs", None) or named.pop("learning_rates"), num_weights=2)
        named.pop("num_weights", None), named.pop("num_tensors", None)
        return several(one, each)(*arrays[: 2 * each], **rates, **named)

    name = f"_internal._multi_{'mp_' * is_mixed}{name}_update"
    return row(
        name,
        both,
        given + extra,
        keywords,
        mutates,
        is_mixed,
        types=("float16" if is_mixed else "float32",),
    )


def lars(lrs, weights, gradients, wds, eta, eps, rescale_grad):
    return (
        lrs
        * eta
        * np.sqrt(weights)
        / (np.sqrt(gradients) * rescale_grad + wds * np.sqrt(weights) + eps)
    )


def adagrad(w, g, history, lr, epsilon, rescale_grad, clip_gradient, grouped=False):
    g = clipped(rescale_grad * g, clip_gradient)
    history = history + ((g * g).mean(1, keepdims=True) if grouped else g * g)
    return w - lr * g / np.sqrt(history + epsilon), history


def sparse_row(name, reference, history):
    """These work only in place, and only with a sparse gradient."""

    def call(F, weight, *rest, **keywords):
        weight = weight.copy()
        return attrgetter(name)(F)(weight, *rest, out=weight, **keywords)

    weight, gradient = arrays()
    return row(
        name,
        reference,
        [weight, row_sparse(gradient), history],
        HISTORY,
        call=call,
        skip={"blocked": "no layer's output is an optimizer's state"},
    )


SINGULAR = dict(etas="eta", step_count="t")
SCALED = dict(rescale_grad=0.5, clip_gradient=0.75)
STEP = dict(lr=0.25, wd=0.125, **SCALED)
HEAVY = dict(momentum=0.75, **STEP)
BETAS = dict(beta1=0.75, beta2=0.875, epsilon=2.0**-10)
RATES = dict(lrs=(0.25, 0.5), wds=(0.125, 0.0))
DIRECTION = dict(t=2, wd=0.125, **BETAS, **SCALED)
BOUNDS = dict(lr=0.25, lower_bound=0.5, upper_bound=2.0)
DECOUPLED = dict(lr=0.25, wd=0.125, eta=0.5, clip_gradient=0.75, **BETAS)
HISTORY = dict(lr=0.25, epsilon=0.125, **SCALED)
NORMS = [constant([3.0], "float32"), constant([1.5], "float32")]
HALF = [constant([0.5], "float32")]
WEIGHT, GRADIENT, MASTER = arrays(is_mixed=True)

ROWS = [
    update("sgd", sgd, "", STEP, ours=True),
    update("sgd_mom", sgd_mom, "r", HEAVY, ours=True),
    update("adam", adam, "rp", STEP | BETAS, ours=True),
    update("nag_mom", nag, "r", HEAVY),
    update(
        "signsgd",
        lambda w, g, lr, wd: (1 - lr * wd) * w - lr * np.sign(g),
        "",
        dict(lr=0.25, wd=0.125),
    ),
    update("signum", signum, "r", dict(wd_lh=0.25, **HEAVY)),
    update("rmsprop", rmsprop, "p", dict(gamma1=0.75, epsilon=0.125, clip_weights=1.5, **STEP)),
    update(
        "rmspropalex", centred_rmsprop, "prr", dict(gamma1=0.75, gamma2=0.5, epsilon=4.0, **STEP)
    ),
    update("ftrl", ftrl, "rp", dict(lamda1=0.25, beta=0.5, **STEP)),
    update("ftml", ftml, "ppr", dict(lr=0.25, t=2, wd=0.125, rescale_grad=0.5, **BETAS)),
    mixed_update("sgd", sgd, "", STEP),
    mixed_update("sgd_mom", sgd_mom, "r", HEAVY),
    mixed_update("nag_mom", nag, "r", HEAVY),
    *(
        multi_sgd(*kind, is_mixed, is_preloaded)
        for kind in (("sgd", sgd, ""), ("sgd_mom", sgd_mom, "r"))
        for is_mixed in (False, True)
        for is_preloaded in (False, True)
    ),
    row("lamb_update_phase1", lamb_direction, arrays("rp"), DIRECTION),
    row("lamb_update_phase2", lamb_step, [*arrays(), np.array([3.0]), np.array([1.5])], BOUNDS, ()),
    row(
        "mp_lamb_update_phase1",
        lambda *given, **keywords: mixed(lamb_direction)(*given, **keywords)[:3],
        arrays("rp", is_mixed=True),
        DIRECTION,
        (2, 3),
        True,
        returns="float32",
    ),
    row(
        "mp_lamb_update_phase2",
        mixed(lamb_step),
        [WEIGHT, constant(GRADIENT, "float32"), *NORMS, MASTER],
        BOUNDS,
        (4,),
        True,
    ),
    row(
        "_internal._adamw_update", adamw, arrays("rp") + HALF, DECOUPLED, (2, 3), types=("float32",)
    ),
    row(
        "_internal._mp_adamw_update",
        lambda *given, **keywords: mixed(adamw)(*given[:-1], rescale_grad=given[-1], **keywords),
        arrays("rp", is_mixed=True) + HALF,
        DECOUPLED,
        (2, 3, 4),
        True,
    ),
    *(
        multi(name, reference, is_mixed, extra, dict(wds=RATES["wds"], **BETAS, **keywords))
        for is_mixed in (False, True)
        for name, reference, extra, keywords in (
            ("adamw", adamw, HALF, dict(num_weights=2, lrs=RATES["lrs"], etas=(0.5, 0.5))),
            (
                "lamb",
                lamb,
                [],
                dict(num_tensors=2, learning_rates=RATES["lrs"], step_count=(2, 2), **SCALED),
            ),
        )
    ),
    row(
        "multi_lars",
        lars,
        [positive(3, seed=seed) for seed in range(4)],
        dict(eta=0.5, eps=0.125, rescale_grad=0.5),
        (),
        types=("float32",),
    ),
    row(
        "multi_sum_sq",
        lambda *xs, num_arrays: np.array([(x * x).sum() for x in xs]),
        [real(3, 7), real(5)],
        dict(num_arrays=2),
        (),
        returns="float32",
    ),
    row(
        "reset_arrays",
        lambda *xs, num_arrays: [0 * x for x in xs],
        [real(3, 7), real(5)],
        dict(num_arrays=2),
        (0, 1),
    ),
    *(
        row(
            name,
            lambda *xs, **_: np.array([all(np.isfinite(x).all() for x in xs)], float),
            given,
            keywords,
            (),
            returns="float32",
        )
        for name, given, keywords in (
            ("all_finite", [real(3, 2)], {}),
            ("all_finite", [np.array([1, np.inf])], {}),
            ("multi_all_finite", [real(3), np.array([1, np.nan])], dict(num_arrays=2)),
        )
    ),
    sparse_row("contrib.group_adagrad_update", partial(adagrad, grouped=True), positive(3, 1)),
    sparse_row("sparse.adagrad_update", adagrad, positive(3, 7)),
]
