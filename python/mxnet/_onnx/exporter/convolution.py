"""Convolution, pooling, padding and resizing."""

import math
from collections.abc import Sequence

import numpy as np

from .. import UnsupportedError
from .builder import Builder, Size, Value
from .registry import Node, converts

_CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW")


@converts("Convolution", "Convolution_v1", "Deconvolution")
def convolution(g: Builder, n: Node) -> Value:
    n.only("layout", *_CHANNELS_FIRST)
    kernel = n.integers("kernel")
    zeros, ones = [0] * len(kernel), [1] * len(kernel)
    options = {
        "kernel_shape": kernel,
        "strides": n.integers("stride", ones),
        "dilations": n.integers("dilate", ones),
        "pads": n.integers("pad", zeros) * 2,
        "group": n.integer("num_group", 1),
    }
    if n.op != "Deconvolution":
        return g.op("Conv", *n.inputs, **options)
    if any(n.integers("target_shape")):
        raise UnsupportedError("target_shape is not supported: give pad and adj")
    return g.op("ConvTranspose", *n.inputs, output_padding=n.integers("adj", zeros), **options)


def _pad(g: Builder, x: Value, before: Sequence[int], after: Sequence[int], fill: float) -> Value:
    return g.op("Pad", x, [0, 0, *before, 0, 0, *after], fill) if any([*before, *after]) else x


def _pool_windows(g: Builder, n: Node, x: Value, kind: str) -> Value:
    kernel = n.integers("kernel")
    zeros = [0] * len(kernel)
    strides, pads = n.integers("stride", [1] * len(kernel)), n.integers("pad", zeros)
    window = {"kernel_shape": kernel, "strides": strides}
    n.only("pooling_convention", "valid", "full")
    round_up = n.text("pooling_convention") == "full"
    # Padding at the end that makes rounding down give MXNet's number of windows.
    extra = [stride - 1 for stride in strides] if round_up else zeros
    after = [pad + more for pad, more in zip(pads, extra, strict=True)]
    # Runtimes disagree with MXNet, and with each other, on windows that hold only padding.
    native = all(pad < size for pad, size in zip(after, kernel, strict=True))
    if kind == "max":
        if native:
            return g.op("MaxPool", x, pads=pads * 2, ceil_mode=int(round_up), **window)
        return g.op("MaxPool", _pad(g, x, pads, after, float(np.finfo(x.dtype).min)), **window)
    count_pads = n.flag("count_include_pad", True)
    if native and kind == "avg" and not (count_pads and any(extra)):
        return g.op(
            "AveragePool", x, pads=pads + after, count_include_pad=int(count_pads), **window
        )

    def padded_mean(data: Value, start: list[int], end: list[int]) -> Value:
        if native:
            return g.op("AveragePool", data, pads=start + end, count_include_pad=1, **window)
        # Negated twice, or onnxruntime folds the padding into a pooling that it then rejects.
        return g.op("AveragePool", g.op("Neg", _pad(g, g.op("Neg", data), start, end, 0)), **window)

    mean = padded_mean(x, pads, after)
    if kind != "avg":
        return mean * math.prod(kernel)
    counted = g.full(g.op("Shape", g.slice(x, 1, 0, 1)), 1, x.dtype)
    share = padded_mean(_pad(g, counted, pads, pads, int(count_pads)), zeros, extra)
    return mean / g.op("Max", share, 0.5 / math.prod(kernel))


@converts("Pooling", "Pooling_v1")
def pooling(g: Builder, n: Node) -> Value:
    rank, kind = n.x.rank, n.text("pool_type", "max")
    channels_last = n.text("layout", "NCHW") not in _CHANNELS_FIRST
    x = g.transpose(n.x, [0, rank - 1, *range(1, rank - 1)]) if channels_last else n.x
    # Unlike ONNX's LpPool, MXNet's takes no absolute values.
    power = n.integer("p_value") if kind == "lp" else 1
    x = x if power == 1 else g.op("Pow", x, power)
    if not n.flag("global_pool"):
        x = _pool_windows(g, n, x, kind)
    elif kind in ("max", "avg"):
        x = g.op("GlobalMaxPool" if kind == "max" else "GlobalAveragePool", x)
    else:
        x = g.op("ReduceSum", x, list(range(2, rank)))
    x = x if power == 1 else g.op("Sign", x) * g.op("Pow", g.op("Abs", x), 1 / power)
    return g.transpose(x, [0, *range(2, rank), 1]) if channels_last else x


@converts("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(g: Builder, n: Node) -> Value:
    height, width = n.shapes[0][2:]
    if height == width == 1:
        return g.op("GlobalAveragePool", n.x)

    def averaging(axis: int, cells: int) -> Value:
        """A matrix whose row i averages the positions that cell i overlaps."""
        length = g.number(g.size(n.x, axis))
        position, cell = g.positions(g.size(n.x, axis)), g.positions(cells, 1)
        inside = g.op(
            "And",
            g.op("Greater", (position + 1) * cells, cell * length),
            g.op("Less", position * cells, (cell + 1) * length),
        )
        weights = g.cast(inside, n.x.dtype)
        return weights / g.op("ReduceSum", weights, [1])

    rows = g.op("MatMul", averaging(2, height), n.x)
    return g.op("MatMul", rows, g.transpose(averaging(3, width), [1, 0]))


@converts("Pad")
def pad(g: Builder, n: Node) -> Value:
    widths, mode = n.integers("pad_width"), n.text("mode")
    fill = [n.real("constant_value")] if mode == "constant" else []
    return g.op("Pad", n.x, widths[::2] + widths[1::2], *fill, mode=mode)


@converts("Crop")
def crop(g: Builder, n: Node) -> Value:
    sizes: Sequence[Size] = g.shape(n.inputs[1])[2:] if n.inputs[1:] else n.integers("h_w")
    starts: Sequence[Size] = n.integers("offset", [0, 0])
    if n.flag("center_crop"):
        starts = [(g.size(n.x, 2 + i) - size) // 2 for i, size in enumerate(sizes)]
    ends = [start + size for start, size in zip(starts, sizes, strict=True)]
    return g.op("Slice", n.x, starts, ends, [2, 3])


@converts("UpSampling")
def upsampling(g: Builder, n: Node) -> Value:
    scale = n.integer("scale")
    if n.text("sample_type") == "bilinear":
        window = {"strides": [scale] * 2, "pads": [scale // 2] * 4}
        return g.op("ConvTranspose", *n.inputs, group=n.x.example[1], **window)
    n.only("num_args", "1")
    scales = g.const([1, 1, scale, scale], np.float32)
    options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g.op("Resize", n.x, None, scales, mode="nearest", **options)


@converts("_contrib_BilinearResize2D")
def bilinear_resize(g: Builder, n: Node) -> Value:
    n.only("mode", "size", "like")

    def resized(axis: int, key: str) -> Size:
        if n.text("mode") == "like":
            return g.size(n.inputs[1], axis)
        if not (g.dynamic and n.given(key)):
            return n.shapes[0][axis]
        length = g.cast(g.sizes([g.size(n.x, axis)]), np.float32)
        return g.cast(length * n.real(key), np.int64)

    sizes = [*g.shape(n.x)[:2], resized(2, "scale_height"), resized(3, "scale_width")]
    # Either way, an axis that shrinks to one pixel keeps its first.
    grid = "align_corners" if n.flag("align_corners", True) else "pytorch_half_pixel"
    return g.op(
        "Resize", n.x, None, None, sizes, mode="linear", coordinate_transformation_mode=grid
    )


@converts("depth_to_space", "space_to_depth")
def move_blocks(g: Builder, n: Node) -> Value:
    return g.op(n.op.title().replace("_", ""), n.x, blocksize=n.integer("block_size"))
