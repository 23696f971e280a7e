"""The fused RNN operator, and operators on sequences."""

from typing import Any

import numpy as np

from .. import UnsupportedError
from .builder import Builder, Value
from .registry import Node, converts

# ONNX's operator, and where each of its gates is among MXNet's.
_CELLS = {
    "lstm": ("LSTM", (0, 3, 1, 2)),
    "gru": ("GRU", (1, 0, 2)),
    "rnn_tanh": ("RNN", (0,)),
    "rnn_relu": ("RNN", (0,)),
}


@converts("RNN")
def rnn(g: Builder, n: Node) -> list[Value]:
    for key in ("projection_size", "lstm_state_clip_min", "lstm_state_clip_max"):
        n.only(key)
    if n.flag("use_sequence_length"):
        raise UnsupportedError("use_sequence_length is not supported")
    x, packed, *states = n.inputs
    mode, hidden, layers = n.text("mode"), n.integer("state_size"), n.integer("num_layers")
    kind, gates = _CELLS[mode]
    directions = 2 if n.flag("bidirectional") else 1
    options: dict[str, Any] = {"direction": "bidirectional" if directions == 2 else "forward"}
    if kind == "GRU":
        options["linear_before_reset"] = 1
    if kind == "RNN":
        options["activations"] = [mode.removeprefix("rnn_").title()] * directions
    offset = 0

    def unpack(*row: int) -> list[Value]:
        """The next input and recurrent weights, for all directions, in ONNX's order of gates."""
        nonlocal offset
        found: list[list[Value]] = [[], []]
        for _ in range(directions):
            for parts, width in zip(found, row, strict=True):
                size = hidden * width
                parts += [
                    g.slice(packed, 0, offset + i * size, offset + (i + 1) * size) for i in gates
                ]
                offset += size * len(gates)
        return [
            g.reshape(g.concat(parts, 0), [directions, -1, width])
            for parts, width in zip(found, row, strict=True)
        ]

    # All weights come first, then all biases.
    widths = [x.example[2]] + [hidden * directions] * (layers - 1)
    weights = [unpack(width, hidden) for width in widths]
    biases = [g.reshape(g.concat(unpack(1, 1), 1), [directions, -1]) for _ in widths]
    finals = []
    for layer in range(layers):
        first = [
            g.slice(state, 0, layer * directions, (layer + 1) * directions) for state in states
        ]
        operands = [x, *weights[layer], biases[layer], None, *first]
        x, *last = g.multi(kind, 1 + len(states), *operands, hidden_size=hidden, **options)
        x = g.reshape(g.transpose(x, [0, 2, 1, 3]), [0, 0, hidden * directions])
        finals.append(last)
    return [x, *(g.concat(state, 0) for state in zip(*finals, strict=True))][: len(n.shapes)]


@converts("SequenceMask")
def sequence_mask(g: Builder, n: Node) -> Value:
    if len(n.inputs) == 1:
        return n.x
    axis, rank = n.axis(0), n.x.rank
    lengths = g.reshape(g.cast(n.inputs[1], np.int64), [-1] + [1] * (rank - 2 + axis))
    valid = g.op("Less", g.positions(g.size(n.x, axis), rank - 1 - axis), lengths)
    return g.op("Where", valid, n.x, n.real("value"))


@converts("SequenceReverse")
def sequence_reverse(g: Builder, n: Node) -> Value:
    n.only("axis", "0")
    if len(n.inputs) == 1:
        return g.op("Slice", n.x, [-1], [-(2**63)], [0], [-1])
    return g.op("ReverseSequence", n.x, g.cast(n.inputs[1], np.int64), time_axis=0, batch_axis=1)


@converts("SequenceLast")
def sequence_last(g: Builder, n: Node) -> Value:
    axis = n.axis(0)
    if len(n.inputs) == 1:
        return g.op("Gather", n.x, g.number(-1), axis=axis)
    last = g.reshape(g.cast(n.inputs[1], np.int64) - 1, [-1, 1])
    pairs = g.concat([g.positions(g.size(n.x, 1 - axis), 1), last], 1)
    return g.op("GatherND", g.swap(n.x, axis, 1), pairs)
