"""Batch, layer, group, instance, L2 and local response normalisation."""

import numpy as np

from operators import FLOATS, Bad, Row, Sample, constant, positive, real

from ._layers import along, changed, with_npx


def standardised(x, axis, eps):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + eps)


def layer_norm(x, gamma, beta, axis=-1, eps=1e-5):
    return standardised(x, axis, eps) * along(gamma, axis, x.ndim) + along(beta, axis, x.ndim)


def group_norm(x, gamma, beta, num_groups=1, eps=1e-5):
    groups = standardised(x.reshape(len(x), num_groups, -1), -1, eps)
    return (groups * gamma[:, None] + beta[:, None]).reshape(x.shape)


def instance_norm(x, gamma, beta, eps=1e-3):
    return group_norm(x, gamma, beta, x.shape[1], eps)


def l2(x, mode="instance", eps=1e-10):
    rest = tuple(range(2, x.ndim))
    axes = {"instance": (1, *rest), "channel": 1, "spatial": rest}[mode]
    return x / np.sqrt((x * x).sum(axes, keepdims=True) + eps)


def local_response(x, nsize, alpha=1e-4, beta=0.75, knorm=2.0):
    channels = np.arange(x.shape[1])
    near = abs(channels[:, None] - channels) <= (nsize - 1) // 2
    return x * (knorm + alpha / nsize * np.einsum("cd,nd...->nc...", near, x * x)) ** -beta


def batch_norm(x, gamma, beta, mean, variance, axis=1, eps=1e-3, fix_gamma=True, **_):
    gamma, beta, mean, variance = (along(v, axis, x.ndim) for v in (gamma, beta, mean, variance))
    return (x - mean) / np.sqrt(variance + eps) * (1 if fix_gamma else gamma) + beta


def batch_norm_in_training(x, gamma, beta, mean, variance, use_global_stats=False, **keywords):
    others = tuple(i for i in range(x.ndim) if i != keywords.get("axis", 1) % x.ndim)
    if not use_global_stats:
        mean, variance = x.mean(others), x.var(others)
    return batch_norm(x, gamma, beta, mean, variance, **keywords)


def affine(shape, count, **keywords):
    return Sample(real(*shape), positive(count), real(count), **keywords)


def batch(shape, count, **keywords):
    statistics = constant(real(count, seed=1)), constant(positive(count, seed=1))
    return Sample(*affine(shape, count).args, *statistics, fix_gamma=False, eps=0.125, **keywords)


def batch_row(name, samples, after=lambda y: y, **fields):
    return Row(
        name,
        lambda *arrays, **keywords: after(batch_norm(*arrays, **keywords)),
        samples,
        training=lambda *arrays, **keywords: after(batch_norm_in_training(*arrays, **keywords)),
        **{"types": ("float32",), **fields},
    )


IMAGES = batch((2, 3, 4, 2), 3, momentum=0.5)
SHORT_GAMMA = Sample(real(2, 3, 4), real(2), real(3))
# The sum of its squares is beyond float16.
LOUD = Sample(20 + 8 * real(2, 1024), np.ones(1024), real(1024))

FOR_PREDICTIONS = "the reference is for predictions; the plain row trains"
ROWS = [
    *with_npx(
        Row(
            "nd.LayerNorm",
            layer_norm,
            [affine((3, 2, 19), 19, eps=0.125), affine((2, 5, 3), 5, axis=1)],
            types=FLOATS,
            large=[affine((150, 131), 131), affine((2, 70, 150), 70, axis=-2)],
            ours=True,
        ),
        "layer_norm",
    ),
    Row(
        "nd.LayerNorm long float16",
        layer_norm,
        [LOUD, Sample(LOUD.inputs[0].values.T, *LOUD.args[1:], axis=0)],
        types=("float16",),
    ),
    Row(
        "nd.GroupNorm",
        group_norm,
        [affine((2, 4, 3, 3), 2, num_groups=2, eps=0.125)],
        types=FLOATS,
        large=[affine((3, 16, 21, 20), 4, num_groups=4)],
        bad=[Bad(changed(SHORT_GAMMA, num_groups=0), "num_groups")],
        ours=True,
    ),
    Row(
        "nd.InstanceNorm",
        instance_norm,
        [affine((2, 3, 4, 5), 3, eps=0.125)],
        types=FLOATS,
        large=[affine((3, 16, 21, 20), 16)],
        bad=[Bad(SHORT_GAMMA, "gamma")],
        ours=True,
    ),
    Row(
        "nd.L2Normalization",
        l2,
        [
            Sample(real(3, 19), eps=0.125),
            Sample(real(2, 3, 4, 2), mode="channel"),
            Sample(real(2, 3, 5), mode="spatial"),
        ],
        types=FLOATS,
        large=[real(150, 131), Sample(real(2, 70, 150), mode="channel")],
        ours=True,
    ),
    Row(
        "nd.LRN",
        local_response,
        [
            Sample(real(2, 6, 3, 3), nsize=5, alpha=0.5, beta=0.75, knorm=2.0),
            Sample(real(2, 4, 3), nsize=3, alpha=0.5, beta=0.5),
        ],
        types=FLOATS,
        large=[Sample(real(2, 16, 17, 18), nsize=3, alpha=0.5)],
        bad=[Bad(Sample(real(1, 2, 2, 2), nsize=0), "nsize")],
    ),
    *with_npx(
        batch_row(
            "nd.BatchNorm",
            [IMAGES, batch((5, 3), 3), batch((2, 4, 3), 3, axis=-1, use_global_stats=True)],
            types=("float32", "float64"),
            # Whole vectors of channels and broken ones, in one piece of work and several.
            large=[
                *(batch((2, n, side, side), n) for n, side in ((16, 3), (24, 21), (48, 15))),
                batch((70, 37), 37),
                batch((2, 16, 4, 16), 16, axis=3),
            ],
            bad=[Bad(batch((2, 3, 4), 2), "gamma")],
            ours=True,
        ),
        "batch_norm",
    ),
    batch_row("nd.BatchNorm float64", [IMAGES], types=("float64",)),
    Row(
        "nd.BatchNorm with statistics",
        lambda x, gamma, beta, mean, variance, eps, **keywords: (
            batch_norm(x, gamma, beta, mean, variance, eps=eps, **keywords),
            mean,
            (variance + eps) ** -0.5,
        ),
        [
            changed(IMAGES, output_mean_var=True),
            Sample(IMAGES.args[0], np.ones(3), *IMAGES.args[2:], eps=0.125, output_mean_var=True),
        ],
        no_gradient=FOR_PREDICTIONS,
        skip={"no-gradient": FOR_PREDICTIONS},
    ),
    batch_row(
        "nd.contrib.SyncBatchNorm",
        [changed(IMAGES, key="table")],
        skip={"blocked": "a key belongs to one number of channels"},
    ),
    batch_row("nd.contrib.BatchNormWithReLU", [IMAGES], after=lambda y: np.maximum(y, 0)),
    Row(
        "nd.moments",
        lambda x, axes=None, keepdims=False: (
            x.mean(axes, keepdims=keepdims),
            x.var(axes, keepdims=keepdims),
        ),
        [Sample(real(2, 3, 4), axes=(0, 2), keepdims=True), Sample(real(3, 4), axes=(-1,))],
    ),
]
