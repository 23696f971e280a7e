"""Dense layers, convolutions and pooling."""

import numpy as np

from operators import FLOATS, Bad, Row, Sample, positive, real

from ._layers import along, changed, interpolate, padded, patches, per_axis, taps, with_npx


def dense(x, weight, bias=0, *, num_hidden, flatten=True, no_bias=False):
    return (x.reshape(len(x), weight.shape[1]) if flatten else x) @ weight.T + bias


def filtered(columns, weight, bias, groups):
    axes = weight.ndim - 2
    inner = [1, *range(2 + axes, 2 + 2 * axes)], [1, *range(2, 2 + axes)]
    pairs = zip(np.split(columns, groups, 1), np.split(weight, groups), strict=True)
    result = np.moveaxis(np.concatenate([np.tensordot(*p, inner) for p in pairs], -1), -1, 1)
    return result if bias is None else result + along(bias, 1, result.ndim)


def convolution(x, weight, bias=None, *, num_filter, num_group=1, no_bias=False, **windows):
    return filtered(patches(x, **windows), weight, bias, num_group)


def deconvolution(x, weight, bias=None, *, kernel, num_filter, num_group=1, **how):
    axes = len(kernel)
    stride, dilate = (per_axis(how.get(name), axes, 1) for name in ("stride", "dilate"))
    pad, adj = (np.array(per_axis(how.get(name), axes, 0)) for name in ("pad", "adj"))
    whole = (np.array(x.shape[2:]) - 1) * stride + (np.array(kernel) - 1) * dilate + 1
    if "target_shape" in how:
        pad, adj = (whole - how["target_shape"] + 1) // 2, (whole - how["target_shape"]) % 2
    result = np.zeros((len(x), num_filter, *(whole + adj)))
    for tap, places in taps(kernel, stride, dilate, x.shape[2:]):
        pairs = zip(np.split(x, num_group, 1), np.split(weight[tap], num_group), strict=True)
        result[places] += np.concatenate([np.einsum("nc...,cf->nf...", *p) for p in pairs], 1)
    result = result[(..., *map(slice, pad, whole + adj - pad))]
    return result if bias is None else result + along(bias, 1, result.ndim)


def pooling(x, kernel=(), pool_type="max", stride=None, pad=None, layout="NC", **how):
    if layout.endswith("C") and len(layout) > 2:
        pooled = pooling(np.moveaxis(x, -1, 1), kernel, pool_type, stride, pad, **how)
        return np.moveaxis(pooled, 1, -1)
    axes = x.ndim - 2
    if how.get("global_pool"):
        kernel, stride, pad = x.shape[2:], None, None
    stride, pad = per_axis(stride, axes, 1), per_axis(pad, axes, 0)
    spare = -(np.array(x.shape[2:]) + 2 * np.array(pad) - kernel) % stride
    overhang = [(0, n * (how.get("pooling_convention") == "full")) for n in spare]

    def windows(values, padding=0, outside=0):
        values = padded(values, pad, constant_values=padding)
        return patches(padded(values, overhang, constant_values=outside), kernel, stride)

    taken, power = tuple(range(-axes, 0)), how.get("p_value", 1)
    if pool_type == "max":
        return windows(x, -np.inf, -np.inf).max(taken)
    if pool_type == "avg":
        counted = windows(np.ones_like(x), how.get("count_include_pad", True))
        return windows(x).sum(taken) / counted.sum(taken)
    return windows(x**power).sum(taken) ** (1 / power)


def deformable(x, offset, *rest, kernel, num_filter, pad=None, stride=None, **how):
    """The arrays after `offset` are perhaps a mask, then the weight and the bias."""
    *mask, weight, bias = rest
    groups, lengths = how.get("num_deformable_group", 1), offset.shape[2:]
    pad, stride = per_axis(pad, 2, 0), per_axis(stride, 2, 1)
    offset = offset.reshape(len(x), groups, *kernel, 2, *lengths)
    mask = mask[0].reshape(offset[:, :, :, :, 0].shape) if mask else np.ones(offset.shape[:4])
    columns = np.zeros((*x.shape[:2], *lengths, *kernel))
    rows, across = np.indices(lengths)
    for n, c, i, j in np.ndindex(*x.shape[:2], *kernel):
        at = n, c * groups // x.shape[1], i, j
        y, z = rows * stride[0] - pad[0] + i, across * stride[1] - pad[1] + j
        moved = interpolate(x[n, c], y + offset[at][0], z + offset[at][1])
        columns[n, c, ..., i, j] = moved * mask[at]
    return filtered(columns, weight, bias, how.get("num_group", 1))


def im2col(x, kernel, **windows):
    columns = patches(x, kernel, **windows)
    places = int(np.prod(columns.shape[2 : x.ndim]))
    columns = columns.reshape(*x.shape[:2], places, int(np.prod(kernel)))
    return columns.swapaxes(2, 3).reshape(len(x), -1, places)


def col2im(columns, output_size, kernel, **windows):
    channels = columns.shape[1] // int(np.prod(kernel))
    numbers = 1.0 + np.arange(channels * np.prod(output_size)).reshape(1, channels, *output_size)
    places = im2col(numbers, kernel, **windows).astype(int).ravel()
    sums = [np.bincount(places, member.ravel(), numbers.size + 1)[1:] for member in columns]
    return np.reshape(sums, (len(columns), channels, *output_size))


def layer(data, weight, filters, **keywords):
    arrays = real(*data), real(*weight) / 4, real(filters)
    return Sample(*arrays, kernel=weight[2:], num_filter=filters, no_bias=False, **keywords)


STEPS = dict(stride=(2, 1), pad=(1, 0), dilate=(1, 2))
PLAIN = layer((2, 4, 5, 4), (6, 2, 3, 2), 6, num_group=2, **STEPS)
WIDE = layer((2, 16, 4, 3), (16, 16, 2, 2), 16)
TRANSPOSED = layer(
    (2, 4, 3, 2), (4, 3, 3, 2), 6, num_group=2, stride=(2, 3), pad=(1, 0), adj=(1, 2)
)
DENSE = Sample(real(3, 2, 4), real(5, 8), real(5), num_hidden=5, flatten=True, no_bias=False)
CEILING = dict(kernel=(3, 3), stride=(2, 2), pad=(1, 1), pooling_convention="full")
POOLS = [
    Sample(real(2, 3, 5, 4), kernel=(2, 2), stride=(2, 1), pad=(1, 0), pool_type="max"),
    Sample(real(2, 2, 4, 4), pool_type="avg", **CEILING),
    Sample(real(2, 2, 4, 5), pool_type="max", **CEILING),
    Sample(real(2, 2, 5, 5), pool_type="avg", count_include_pad=False, **CEILING),
    Sample(real(2, 3, 3, 2), kernel=(1, 1), global_pool=True),
    Sample(real(2, 3, 7), kernel=(3,), stride=(2,), pool_type="sum"),
    Sample(real(1, 2, 3, 4, 3), kernel=(2, 2, 2), pool_type="lp", p_value=2),
    Sample(real(2, 4, 3, 2), kernel=(2, 2), layout="NHWC"),
]
# Whole offsets would be at the corners of the interpolation, and these keep inside the image.
OFFSETS = real(2, 16, 2, 2, low=0.1, high=0.9)
DEFORMED = dict(kernel=(2, 2), stride=(2, 2), num_filter=2, num_group=2, num_deformable_group=2)

ROWS = [
    *with_npx(
        Row(
            "nd.FullyConnected",
            dense,
            [
                DENSE,
                Sample(real(2, 3, 4), real(1, 4), num_hidden=1, flatten=False, no_bias=True),
            ],
            types=FLOATS,
            large=[
                Sample(
                    real(130, 260) / 8, real(270, 260) / 8, real(270), num_hidden=270, no_bias=False
                )
            ],
            ours=True,
        ),
        "fully_connected",
    ),
    *with_npx(
        Row(
            "nd.Convolution",
            convolution,
            [
                PLAIN,
                layer((2, 2, 5), (3, 2, 2), 3),
                layer((1, 2, 3, 3, 3), (2, 2, 2, 1, 2), 2),
                layer((1, 16, 3, 3, 4), (16, 16, 3, 3, 1), 16, stride=(2, 2, 1), pad=(1, 1, 0)),
                layer((1, 16, 5, 2, 2), (16, 16, 7, 1, 1), 16, stride=(2, 1, 1), pad=(3, 0, 0)),
                Sample(
                    real(1, 2, 3, 3), real(3, 2, 1, 1), kernel=(1, 1), num_filter=3, no_bias=True
                ),
            ],
            types=FLOATS,
            large=[WIDE, layer((2, 48, 9, 7), (64, 48, 3, 3), 64, pad=(1, 1))],
            bad=[
                Bad(changed(PLAIN, num_group=0), "num_group"),
                Bad(changed(layer((1, 2, 2, 2), (2, 2, 2, 2), 2), layout="NHWC"), "layout"),
            ],
        ),
        "convolution",
    ),
    Row("nd.Convolution float64", convolution, [PLAIN], types=("float64",)),
    Row("nd.Convolution_v1", convolution, [PLAIN]),
    *with_npx(
        Row(
            "nd.Deconvolution",
            deconvolution,
            [
                TRANSPOSED,
                layer((1, 2, 4, 3), (2, 3, 3, 3), 3, stride=(2, 2), dilate=(2, 2)),
                layer((1, 2, 3, 3), (2, 2, 3, 3), 2, stride=(2, 2), target_shape=(4, 5)),
                layer((2, 2, 4), (2, 3, 2), 3, dilate=(2,)),
                layer((1, 2, 2, 3, 2), (2, 2, 2, 1, 2), 2, stride=(1, 2, 2)),
                layer((1, 16, 3, 3), (16, 1, 2, 2), 1),
            ],
            types=FLOATS,
            large=[WIDE],
            bad=[Bad(changed(TRANSPOSED, pad=(9, 9)), "pad")],
        ),
        "deconvolution",
    ),
    *with_npx(
        Row(
            "nd.Pooling",
            pooling,
            POOLS,
            types=FLOATS,
            large=[Sample(real(2, 16, 4, 4), kernel=(2, 2), stride=(2, 2), pool_type="avg")],
            bad=[Bad(changed(POOLS[0], stride=(0, 1)), "stride")],
        ),
        "pooling",
    ),
    Row(
        "nd.Pooling_v1",
        pooling,
        [Sample(real(2, 3, 4, 4), kernel=(2, 2), stride=(2, 2), pad=(0, 0))],
    ),
    Row(
        "nd.contrib.DeformableConvolution",
        deformable,
        [Sample(real(2, 4, 5, 5), OFFSETS, real(2, 2, 2, 2), real(2), **DEFORMED)],
    ),
    Row(
        "nd.contrib.ModulatedDeformableConvolution",
        deformable,
        [
            Sample(
                real(2, 4, 5, 5),
                OFFSETS,
                positive(2, 8, 2, 2),
                real(2, 2, 2, 2),
                real(2),
                **DEFORMED,
            )
        ],
        no_gradient="only a GPU has one",
    ),
    Row("nd.im2col", im2col, [Sample(real(2, 2, 5, 4), kernel=(3, 2), **STEPS)]),
    Row("nd.col2im", col2im, [Sample(real(2, 12, 6), output_size=(5, 4), kernel=(3, 2), **STEPS)]),
]
