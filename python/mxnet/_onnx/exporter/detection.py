"""Boxes and regions of interest."""

import numpy as np

from .builder import Builder, Value
from .registry import Node, converts


def _halves(g: Builder, boxes: Value) -> list[Value]:
    return g.multi("Split", 2, boxes, axis=-1)


@converts("_contrib_box_decode")
def box_decode(g: Builder, n: Node) -> Value:
    scales = g.const([n.real(f"std{i}", 1) for i in range(4)], n.x.dtype)
    shift, growth = _halves(g, n.x * scales)
    centre, size = _halves(g, n.inputs[1])
    if n.text("format", "center") == "corner":
        size = size - centre
        centre = centre + size * 0.5
    if n.real("clip", -1) > 0:
        growth = g.op("Min", growth, n.real("clip"))
    centre, half = shift * size + centre, g.op("Exp", growth) * size * 0.5
    return g.concat([centre - half, centre + half], -1)


@converts("_contrib_box_nms")
def box_nms(g: Builder, n: Node) -> Value:
    """The surviving records by falling score, then rows of -1."""
    n.only("out_format", n.text("in_format", "corner"))
    if not n.given("out_format"):
        n.only("in_format", "corner")
    count, width = g.size(n.x, -2), n.x.example[-1]
    records = g.reshape(n.x, [-1, count, width])

    def column(rows: Value, key: str, default: int) -> Value:
        return g.cast(g.op("Gather", rows, g.number(n.integer(key, default)), axis=2), np.float32)

    def reorder(rows: Value, order: Value) -> Value:
        indices = g.op("Expand", g.op("Unsqueeze", order, [2]), [1, 1, width])
        return g.op("GatherElements", rows, indices, axis=1)

    has_classes = n.integer("id_index", -1) >= 0
    scores = column(records, "score_index", 1)
    valid = g.op("Greater", scores, n.real("valid_thresh"))
    if has_classes:
        background = g.op("Equal", column(records, "id_index", 0), n.integer("background_id", -1))
        valid = g.op("And", valid, g.op("Not", background))
    scores, order = g.top(g.op("Where", valid, scores, -np.inf), count, 1, largest=True)
    records = reorder(records, order)

    # Ranks stand in for scores from here on, so that ties break as in MXNet. Rank 0 is out.
    places = g.positions(count)
    alive = g.op("Greater", scores, -np.inf)
    if n.integer("topk", -1) > 0:
        alive = g.op("And", alive, g.op("Less", places, n.integer("topk")))
    ranks = g.op("Where", alive, g.cast(g.number(count) - places, np.float32), 0)
    by_class = g.op("Unsqueeze", ranks, [1])
    if has_classes and not n.flag("force_suppress"):
        ids = g.cast(g.op("Where", alive, column(records, "id_index", 0), 0), np.int64)
        lowest, highest = (g.op(kind, ids, keepdims=0) for kind in ("ReduceMin", "ReduceMax"))
        classes = g.op("Unsqueeze", g.op("Range", lowest, highest + 1, 1), [1])
        by_class = g.op("Where", g.op("Equal", g.op("Unsqueeze", ids, [1]), classes), by_class, 0)

    start = n.integer("coord_start", 2)
    low, high = _halves(g, g.cast(g.slice(records, 2, start, start + 4), np.float32))
    if n.text("in_format") == "center":
        low, high = low - high * 0.5, low + high * 0.5
    boxes = g.concat([low, g.op("Max", low, high)], 2)  # An inside-out box has no area.
    thresholds = (g.const([t], np.float32) for t in (n.real("overlap_thresh", 0.5), 0.5))
    chosen = g.op("NonMaxSuppression", boxes, by_class, [count], *thresholds)
    chosen = g.op("Gather", chosen, [0, 2], axis=1)
    kept = g.op("ScatterND", ranks * 0, chosen, g.op("GatherND", ranks, chosen))
    kept, order = g.top(kept, count, 1, largest=True)
    survives = g.op("Unsqueeze", g.op("Greater", kept, 0), [2])
    return g.reshape(g.op("Where", survives, reorder(records, order), -1), g.shape(n.x))


@converts("_contrib_ROIAlign")
def roi_align(g: Builder, n: Node) -> Value:
    n.only("position_sensitive", "False", "0")
    n.only("aligned", "False", "0")
    image = g.cast(g.op("Gather", n.inputs[1], g.number(0), axis=1), np.int64)
    height, width = n.integers("pooled_size")
    pooled = g.op(
        "RoiAlign",
        n.x,
        g.slice(n.inputs[1], 1, 1, 5),
        g.op("Max", image, 0),
        output_height=height,
        output_width=width,
        sampling_ratio=max(n.integer("sample_ratio"), 0),
        spatial_scale=n.real("spatial_scale"),
    )
    return g.op("Where", g.reshape(g.op("Less", image, 0), [-1, 1, 1, 1]), 0, pooled)


@converts("ROIPooling")
def roi_pooling(g: Builder, n: Node) -> Value:
    shape, scale = n.integers("pooled_size"), n.real("spatial_scale")
    return g.op("MaxRoiPool", *n.inputs, pooled_shape=shape, spatial_scale=scale)
