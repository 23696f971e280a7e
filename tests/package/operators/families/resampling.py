"""Layers that resize, warp or compare images, or pool regions of them."""

import numpy as np

from operators import FLOATS, UNREGISTERED, Bad, Row, Sample, constant, real

from ._layers import changed, interpolate, padded, with_npx


def upsampling(*images, scale, sample_type, multi_input_mode="concat"):
    factors = [scale * images[0].shape[2] // x.shape[2] for x in images]
    grown = [x.repeat(n, 2).repeat(n, 3) for x, n in zip(images, factors, strict=True)]
    return sum(grown) if multi_input_mode == "sum" else np.concatenate(grown, 1)


def bilinear_upsampling(x, weight, scale, sample_type, num_filter):
    spread = np.zeros((*x.shape[:2], *(scale * n + 2 * scale for n in x.shape[2:])))
    for i, j in np.ndindex(weight.shape[2:]):
        places = spread[:, :, i::scale, j::scale][:, :, : x.shape[2], : x.shape[3]]
        places += x * weight[:, 0, i, j, None, None]
    return spread[:, :, scale // 2 :, scale // 2 :][
        :, :, : scale * x.shape[2], : scale * x.shape[3]
    ]


def resize(x, like=None, height=1, width=1, scale_height=None, scale_width=None, **how):
    if scale_height:
        height, width = int(x.shape[2] * scale_height), int(x.shape[3] * scale_width)

    def places(old, new):
        if how.get("align_corners", True):
            return np.linspace(0, old - 1, new)
        return np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)

    lengths = (height, width) if like is None else like.shape[2:]
    return interpolate(x, *np.meshgrid(*map(places, x.shape[2:], lengths), indexing="ij"))


def adaptive_pooling(x, output_size):
    def means(old, new):
        places, bins = np.arange(old), np.arange(new)[:, None]
        inside = (places >= bins * old // new) & (places < -(-(bins + 1) * old // new))
        return inside / inside.sum(1, keepdims=True)

    return means(x.shape[2], output_size[0]) @ x @ means(x.shape[3], output_size[1]).T


def grid(data, transform_type, target_shape=None):
    if transform_type == "warp":
        moved = data + np.indices(data.shape[2:])[::-1]
        return 2 * moved / (np.array(data.shape[:1:-1]) - 1)[:, None, None] - 1
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in target_shape), indexing="ij")
    return np.tensordot(data.reshape(-1, 2, 3), [x, y, np.ones_like(x)], 1)


def sampler(images, grids):
    half = (np.array(images.shape[2:]) - 1) / 2
    pairs = zip(images, grids + 1, strict=True)
    return np.array([interpolate(image, y * half[0], x * half[1]) for image, (x, y) in pairs])


def transformer(images, matrices, target_shape, **_):
    return sampler(images, grid(matrices, "affine", target_shape))


def correlation(a, b, kernel_size, max_displacement, stride1, stride2, pad_size, is_multiply):
    a, b = (padded(x, (pad_size, pad_size)) for x in (a, b))
    reach, ends = max_displacement // stride2, np.array(a.shape[2:]) - kernel_size + 1
    rows, columns = (range(max_displacement, n - max_displacement, stride1) for n in ends)
    shifts = [
        (i * stride2, j * stride2)
        for i in range(-reach, reach + 1)
        for j in range(-reach, reach + 1)
    ]

    def compare(y, x, i, j):
        p, q = (
            v[:, :, r:, c:][:, :, :kernel_size, :kernel_size]
            for v, r, c in ((a, y, x), (b, y + i, x + j))
        )
        return (p * q if is_multiply else abs(p - q)).mean((1, 2, 3))

    return np.moveaxis(
        [[[compare(y, x, *s) for x in columns] for y in rows] for s in shifts], -1, 0
    )


def by_bins(rois, bins, pool):
    """pool(box, row, column) gives the channels of one bin."""
    pooled = [[[pool(box, i, j) for j in range(bins[1])] for i in range(bins[0])] for box in rois]
    return np.moveaxis(pooled, -1, 1)


def covered(start, size, which, bins):
    ends = start + size * np.array([which, which + 1]) / bins
    return slice(max(0, int(np.floor(ends[0]))), int(np.ceil(ends[1])))


def roi_pooling(x, rois, pooled_size, spatial_scale):
    def pool(box, i, j):
        left, top, right, bottom = np.floor(box[1:] * spatial_scale + 0.5)
        rows = covered(top, bottom - top + 1, i, pooled_size[0])
        return x[int(box[0]), :, rows, covered(left, right - left + 1, j, pooled_size[1])].max(
            (1, 2)
        )

    return by_bins(rois, pooled_size, pool)


def sensitive_pooling(x, rois, spatial_scale, output_dim, pooled_size, group_size):
    def pool(box, i, j):
        left, top, right, bottom = (box[1:] + np.array([0, 0, 1, 1])) * spatial_scale
        maps = x[int(box[0]), i * group_size + j :: group_size**2]
        rows = covered(top, bottom - top, i, pooled_size)
        return maps[:, rows, covered(left, right - left, j, pooled_size)].mean((1, 2))

    return by_bins(rois, (pooled_size,) * 2, pool)


def deformable_pooling(x, rois, trans, spatial_scale, pooled_size, group_size, **how):
    steps = np.arange(how["sample_per_part"]) / how["sample_per_part"]

    def pool(number, i, j):
        start, end = (rois[number, 1:].reshape(2, 2) + np.array([[0], [1]])) * spatial_scale - 0.5
        start, size = start + trans[number, :, i, j] * how["trans_std"] * (end - start), end - start
        places = start[:, None] + size[:, None] * (np.array([[j], [i]]) + steps) / pooled_size
        maps = x[int(rois[number, 0]), i * group_size + j :: group_size**2]
        return interpolate(maps, *np.meshgrid(*places)[::-1]).mean((1, 2))

    return by_bins(range(len(rois)), (pooled_size,) * 2, pool)


def sample_places(size, which, bins, ratio):
    count = ratio if ratio > 0 else int(np.ceil(size / bins))
    return (which + (np.arange(count) + 0.5) / count) * size / bins


def roi_align(x, rois, pooled_size, spatial_scale, sample_ratio=-1, aligned=False):
    def pool(box, i, j):
        left, top, right, bottom = box[1:] * spatial_scale - 0.5 * aligned
        across = left + sample_places(right - left, j, pooled_size[1], sample_ratio)
        down = top + sample_places(bottom - top, i, pooled_size[0], sample_ratio)
        values = interpolate(x[int(box[0])], *np.meshgrid(down, across))
        return values.mean((1, 2)) * (box[0] >= 0)

    return by_bins(rois, pooled_size, pool)


def rotated_align(x, rois, pooled_size, spatial_scale, sampling_ratio):
    def pool(box, i, j):
        middle, centre, width, height = box[1:5] * spatial_scale
        across = sample_places(width, j, pooled_size[1], sampling_ratio) - width / 2
        down = sample_places(height, i, pooled_size[0], sampling_ratio) - height / 2
        turned = (across + 1j * down[:, None]) * np.exp(-1j * np.radians(box[5]))
        return interpolate(x[int(box[0])], centre + turned.imag, middle + turned.real).mean((1, 2))

    return by_bins(rois, pooled_size, pool)


def boxes(*rows):
    return constant(np.array(rows, float))


def refusing_boxes(sample, *wrong):
    data, _, *rest = sample.args
    return [Bad(Sample(data, boxes(box, box), *rest, **sample.kwargs), "rois") for box in wrong]


NEAREST = dict(sample_type="nearest")
BOXES = boxes([1, 2, 2, 8, 7], [0, 3, 2, 6, 9])
POOLED = dict(pooled_size=(2, 2), spatial_scale=0.5)
SENSITIVE = dict(spatial_scale=0.5, output_dim=2, pooled_size=2, group_size=2)
ALIGNED = Sample(real(2, 3, 6, 6), BOXES, sample_ratio=2, aligned=True, **POOLED)
ROTATED = Sample(real(2, 3, 6, 6), boxes([1, 5, 5, 4, 3, 30]), sampling_ratio=2, **POOLED)
BY_POSITION = Sample(real(2, 8, 6, 6), BOXES, **SENSITIVE)
DEFORMED = Sample(
    *BY_POSITION.args, real(2, 2, 2, 2) / 2, sample_per_part=2, trans_std=0.125, **SENSITIVE
)
ELSEWHERE, UNDEFINED = [2, 0, 0, 1, 1], [0, 0, 0, np.nan, 1]
AFFINE = dict(target_shape=(3, 4), transform_type="affine")
COMPARED = dict(kernel_size=3, max_displacement=1, stride1=2, stride2=1, pad_size=1)

ROWS = [
    Row(
        "nd.UpSampling",
        upsampling,
        [Sample(real(2, 3, 2, 5), scale=scale, **NEAREST) for scale in (2, 3, 4)],
        types=FLOATS,
        large=[Sample(real(2, 16, 17, 19), scale=2, **NEAREST)],
        ours=True,
    ),
    Row(
        "nd.UpSampling of several",
        upsampling,
        [
            Sample(real(1, 2, 2, 4), real(1, 2, 1, 2), scale=2, multi_input_mode=mode, **NEAREST)
            for mode in ("concat", "sum")
        ],
        bad=[Bad(Sample(real(1, 2, 2, 4), real(1, 2, 1, 1), scale=2, **NEAREST), "one size")],
    ),
    Row(
        "nd.UpSampling bilinear",
        bilinear_upsampling,
        [Sample(real(2, 2, 3, 2), real(2, 1, 4, 4), scale=2, sample_type="bilinear", num_filter=2)],
    ),
    Row(
        "nd.contrib.BilinearResize2D",
        resize,
        [
            Sample(real(2, 2, 3, 4), height=5, width=3),
            Sample(real(1, 2, 3, 4), scale_height=2.0, scale_width=0.5, align_corners=False),
            Sample(real(1, 2, 3, 4), real(1, 1, 3, 4), mode="like"),
        ],
        large=[
            Sample(real(3, 16, 9, 11), height=31, width=26),
            Sample(real(3, 16, 40, 7), height=9, width=45, align_corners=False),
        ],
        bad=[Bad(Sample(real(1, 1, 2, 2), height=65537, width=1), "height")],
        ours=True,
    ),
    Row(
        "nd.contrib.AdaptiveAvgPooling2D",
        adaptive_pooling,
        [Sample(real(2, 3, 5, 4), output_size=(3, 2))],
    ),
    Row(
        "nd.GridGenerator",
        grid,
        [Sample(real(2, 6), **AFFINE), Sample(real(2, 2, 3, 5), transform_type="warp")],
        types=("float32",),
    ),
    Row("nd.BilinearSampler", sampler, [(real(2, 3, 4, 5), real(2, 2, 3, 2) * 0.6)]),
    Row(
        "nd.SpatialTransformer",
        transformer,
        [Sample(real(2, 3, 4, 5), real(2, 6) * 0.3, sampler_type="bilinear", **AFFINE)],
    ),
    Row(
        "nd.Correlation",
        correlation,
        [
            Sample(real(2, 2, 5, 6), real(2, 2, 5, 6, seed=1), is_multiply=flag, **COMPARED)
            for flag in (True, False)
        ],
    ),
    *with_npx(
        Row("nd.ROIPooling", roi_pooling, [Sample(real(2, 3, 6, 6), BOXES, **POOLED)]),
        "roi_pooling",
    ),
    Row(
        "nd.contrib.ROIAlign",
        roi_align,
        [ALIGNED, Sample(real(2, 3, 6, 6), boxes([0, 2, 2, 8, 7], [-1, 2, 2, 4, 4]), **POOLED)],
        bad=[
            *refusing_boxes(ALIGNED, ELSEWHERE, UNDEFINED, [0, 1, 1, 1, 1]),
            *refusing_boxes(changed(ALIGNED, sample_ratio=-1), [0, 0, 0, 1e6, 1e6]),
        ],
    ),
    Row(
        "nd.contrib.RROIAlign",
        rotated_align,
        [ROTATED],
        no_gradient=UNREGISTERED,
        bad=refusing_boxes(ROTATED, [*ELSEWHERE, 0]),
    ),
    Row(
        "nd.contrib.PSROIPooling",
        sensitive_pooling,
        [BY_POSITION],
        skip={"blocked": "the number of channels follows from output_dim"},
        bad=[
            *refusing_boxes(BY_POSITION, ELSEWHERE),
            Bad(changed(BY_POSITION, output_dim=3), "channels"),
        ],
    ),
    Row(
        "nd.contrib.DeformablePSROIPooling",
        deformable_pooling,
        [DEFORMED],
        skip={"blocked": "the number of channels follows from output_dim"},
        bad=[
            *refusing_boxes(DEFORMED, ELSEWHERE, UNDEFINED),
            Bad(changed(DEFORMED, part_size=3), "trans"),
        ],
    ),
]
