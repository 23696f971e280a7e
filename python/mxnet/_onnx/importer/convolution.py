"""Convolution, pooling, padding and resizing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import UnsupportedError
from .engine import sym
from .registry import Node, converts, in_float32
from .tensors import Tensor, reshaped


def _pad(n: Node, x: Any, before: Sequence[int], after: Sequence[int], fill: float) -> Any:
    """Pad the last axes. MXNet's own operator takes only some ranks and axes."""
    for axis, (low, high) in enumerate(zip(before, after, strict=True), n[0].rank - len(before)):
        if min(low, high) < 0:
            x = sym.slice_axis(x, axis=axis, begin=max(-low, 0), end=min(high, 0) or None)
        if max(low, high) > 0:
            blank = sym.zeros_like(sym.slice_axis(x, axis=axis, begin=0, end=1))
            edge = sym.broadcast_add(blank, n.constant(fill)) if fill else blank
            start, end = (
                [sym.repeat(edge, repeats=count, axis=axis)] if count > 0 else []
                for count in (low, high)
            )
            x = sym.concat(*start, x, *end, dim=axis)
    return x


def _window(n: Node, kernel: list[int]) -> tuple[list[int], list[int], list[int], list[int]]:
    """Strides, dilations, and the padding before and after."""
    count = len(kernel)
    strides, dilations = n.get("strides", [1] * count), n.get("dilations", [1] * count)
    pads, mode = n.get("pads", [0] * 2 * count), n.get("auto_pad", "NOTSET")
    if not mode.startswith("SAME"):
        return strides, dilations, pads[:count], pads[count:]
    totals = []
    for axis, (size, stride, dilation) in enumerate(zip(kernel, strides, dilations, strict=True)):
        whole = stride == 1 or n.op == "ConvTranspose"
        last = stride if whole else n[0].size(2 + axis) % stride or stride
        totals.append(max((size - 1) * dilation + 1 - last, 0))
    less, more = [t // 2 for t in totals], [t - t // 2 for t in totals]
    return (
        (strides, dilations, less, more)
        if mode == "SAME_UPPER"
        else (strides, dilations, more, less)
    )


@converts("Conv", "ConvTranspose")
@in_float32
def convolution(n: Node) -> Any:
    n.ignore("kernel_shape")
    kernel = [n[1].size(axis) for axis in range(2, n[1].rank)]
    strides, dilations, before, after = _window(n, kernel)
    groups, weights = n.get("group", 1), [tensor.symbol for tensor in n.given[1:]]
    options = {"kernel": kernel, "stride": strides, "dilate": dilations, "num_group": groups}
    if n.op == "Conv":
        x, pad = (n.x, before) if before == after else (_pad(n, n.x, before, after, 0), [])
        no_bias = len(weights) == 1
        return sym.Convolution(
            x, *weights, pad=pad, num_filter=n[1].size(0), no_bias=no_bias, **options
        )
    extra = n.get("output_padding", [0] * len(kernel))
    if any(extra) and n.get("auto_pad", "").startswith("SAME"):
        raise UnsupportedError("output_padding together with auto_pad is not supported")
    full = sym.Deconvolution(n.x, weights[0], num_filter=n[1].size(1) * groups, **options)
    ends = [more - pad for more, pad in zip(extra, after, strict=True)]
    result = _pad(n, full, [-pad for pad in before], ends, 0)
    if len(weights) == 1:
        return result
    return sym.broadcast_add(result, reshaped(weights[1], [-1] + [1] * len(kernel)))


@converts("MaxPool", "AveragePool", "LpPool")
@in_float32
def pooling(n: Node) -> Any:
    kernel = n.get("kernel_shape")
    n.only("dilations", [1] * len(kernel))
    n.ignore("storage_order")  # It concerns only the indices, which are refused.
    strides, _, before, after = _window(n, kernel)
    extra = [0] * len(kernel)
    if n.get("ceil_mode") and n.get("auto_pad", "NOTSET") == "NOTSET":
        # Padding that makes rounding down give the same windows: none starts after the data.
        extra = [
            max(min(stride - 1, size - 1 - pad), 0)
            for stride, size, pad in zip(strides, kernel, after, strict=True)
        ]
        lengths = n[0].shape[2:]
        n.shape = [*n[0].shape[:2]] + [
            (length + low + high + more - size) // stride + 1 if isinstance(length, int) else -1
            for length, low, high, more, size, stride in zip(
                lengths, before, after, extra, kernel, strides, strict=True
            )
        ]
    ends = [pad + more for pad, more in zip(after, extra, strict=True)]

    def pool(x: Any, kind: str, start: list[int], end: list[int], **options: Any) -> Any:
        if start != end:
            x, start = _pad(n, x, start, end, -math.inf if kind == "max" else 0), []
        return sym.Pooling(x, pool_type=kind, kernel=kernel, stride=strides, pad=start, **options)

    if n.op == "MaxPool":
        if n[0].dtype.kind != "f":
            raise UnsupportedError("MXNet pools only floating-point numbers")
        return pool(n.x, "max", before, ends)
    if n.op == "LpPool":
        return pool(sym.abs(n.x) ** n.get("p", 2), "sum", before, ends) ** (1 / n.get("p", 2))
    count_pads = bool(n.get("count_include_pad"))
    if before == after == ends:
        return pool(n.x, "avg", before, ends, count_include_pad=count_pads)
    counted = _pad(n, sym.ones_like(n.x), before, after, int(count_pads))
    return pool(n.x, "avg", before, ends) / pool(counted, "avg", [0] * len(kernel), extra)


@converts("GlobalAveragePool", "GlobalMaxPool")
@in_float32
def global_pooling(n: Node) -> Any:
    return sym.Pooling(n.x, global_pool=True, pool_type="max" if "Max" in n.op else "avg")


@converts("GlobalLpPool")
@in_float32
def global_lp_pooling(n: Node) -> Any:
    power = n.get("p", 2)
    return sym.sum(sym.abs(n.x) ** power, axis=[0, 1], exclude=True, keepdims=True) ** (1 / power)


@converts("MaxRoiPool")
def roi_pooling(n: Node) -> Any:
    size, scale = n.get("pooled_shape"), n.get("spatial_scale", 1)
    return sym.ROIPooling(n.x, n[1].symbol, pooled_size=size, spatial_scale=scale)


@converts("Pad")
def pad(n: Node) -> Any:
    pads, mode, rank = n.get("pads", index=1), n.get("mode", "constant"), n[0].rank
    before, after, axes = [0] * rank, [0] * rank, n.get("axes", range(rank), 3)
    for position, axis in enumerate(axes):
        before[axis], after[axis] = pads[position], pads[position + len(axes)]
    fill = np.ravel(n.get("value", 0, 2))[0]
    if mode == "constant":
        return _pad(n, n.x, before, after, fill)
    if min(pads) < 0:
        raise UnsupportedError(f"negative pads are not supported with mode={mode}")
    widths = list(zip(before, after, strict=True))
    if mode != "wrap" and n[0].dtype.kind == "f" and rank in (4, 5) and widths[:2] == [(0, 0)] * 2:
        return sym.pad(n.x, mode=mode, pad_width=[width for pair in widths for width in pair])
    x = n.x
    for axis, pair in enumerate(widths):
        if any(pair):
            source = np.pad(np.arange(n[0].size(axis)), pair, mode)
            x = sym.take(x, n.constant(source, np.int32), axis=axis)
    return x


def _source_positions(n: Node, old: int, new: int, scale: float) -> Any:
    """Where each element of a resized axis lies in the original."""
    places = np.arange(new, dtype=np.float32)
    default = "half_pixel" if n.op == "Resize" and n.opset > 10 else "asymmetric"
    mode = n.get("coordinate_transformation_mode", default)
    if mode == "asymmetric":
        return places / np.float32(scale)
    if mode == "align_corners":
        return places * (old - 1) / max(new - 1, 1)
    if mode in ("half_pixel", "pytorch_half_pixel"):
        return (
            places
            if new == 1 and mode != "half_pixel"
            else (places + 0.5) / np.float32(scale) - 0.5
        )
    raise UnsupportedError(f"coordinate_transformation_mode={mode} is not supported")


def _resize_axis(n: Node, x: Any, axis: int, new: int, scale: float, rounding: str) -> Any:
    old = n[0].size(axis)
    places = np.clip(_source_positions(n, old, new, scale), 0, old - 1)

    def at(indices: Any) -> Any:
        return sym.take(x, n.constant(indices, np.int32), axis=axis)

    if n.get("mode", "nearest") == "nearest":
        offset = 0.5 if rounding.startswith("round") else 0
        down = rounding in ("floor", "round_prefer_ceil")
        return at(np.floor(places + offset) if down else np.ceil(places - offset))
    if n[0].dtype.kind != "f":
        raise UnsupportedError("only floating-point numbers can be interpolated")
    low, share = at(np.floor(places)), (places % 1).reshape([-1] + [1] * (n[0].rank - 1 - axis))
    return low + sym.broadcast_mul(at(np.ceil(places)) - low, n.constant(share))


def _nonempty(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.shape != (0,)


@converts("Resize", "Upsample")
def resize(n: Node) -> Any:
    n.only("mode", "nearest", "linear")
    n.only("antialias", 0)
    n.only("keep_aspect_ratio_policy", "stretch")
    # These concern cubic interpolation and cropping, which are refused.
    n.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    modern = n.op == "Resize" and n.opset > 10
    rounding = n.get("nearest_mode", "round_prefer_floor" if modern else "floor")
    grid = n.get("coordinate_transformation_mode", "half_pixel" if modern else "asymmetric")
    repeats = n.get("mode", "nearest") == "nearest" and (grid, rounding) in (
        ("asymmetric", "floor"),
        ("half_pixel", "round_prefer_floor"),
    )
    by_size = _nonempty(n.optional(3))
    targets = n[3].sizes() if by_size else n.get("scales", index=2 if modern else 1)
    x, shape = n.x, list(n[0].shape)
    for axis, target in zip(n.get("axes", range(n[0].rank)), targets, strict=True):
        axis %= n[0].rank
        if target == (shape[axis] if by_size else 1):
            continue
        if repeats and not by_size and target == int(target):
            x, shape[axis] = (
                sym.repeat(x, repeats=int(target), axis=axis),
                shape[axis] * int(target),
            )
            continue
        old = n[0].size(axis)
        if not isinstance(target, int | float):
            raise UnsupportedError("the new size is dynamic")
        if not modern and target < 1 and n.get("mode", "nearest") == "nearest":
            raise UnsupportedError("runtimes differ on shrinking to the nearest before opset 11")
        new = shape[axis] = int(target if by_size else np.float32(old) * np.float32(target))
        x = _resize_axis(n, x, axis, new, new / old if by_size else target, rounding)
    n.shape = shape
    return x


@converts("DepthToSpace", "SpaceToDepth")
def move_blocks(n: Node) -> Any:
    block = n.get("blocksize")
    if n.op == "SpaceToDepth":
        return sym.space_to_depth(n.x, block_size=block)
    x = n.x
    if n.get("mode") == "CRD":
        x = sym.swapaxes(reshaped(x, [0, -4, -1, block * block, 0, 0]), 1, 2)
        x = reshaped(x, [0, -3, 0, 0])
    return sym.depth_to_space(x, block_size=block)
