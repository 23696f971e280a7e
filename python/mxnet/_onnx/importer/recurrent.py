"""RNN, GRU and LSTM, as MXNet's fused operator."""

from typing import Any

import numpy as np

from .. import UnsupportedError
from .engine import sym
from .registry import Node, converts, in_float32
from .tensors import reshaped, stored

# Where each of MXNet's gates is among ONNX's.
_GATES = {"LSTM": [0, 2, 3, 1], "GRU": [1, 0, 2], "RNN": [0]}
_MODES = {
    ("LSTM", "Sigmoid", "Tanh", "Tanh"): "lstm",
    ("GRU", "Sigmoid", "Tanh"): "gru",
    ("RNN", "Tanh"): "rnn_tanh",
    ("RNN", "Relu"): "rnn_relu",
}


def _mode(n: Node, direction: int) -> str:
    usual = next(key[1:] for key in _MODES if key[0] == n.op)
    chosen = n.get("activations", usual * 2)[direction * len(usual) :][: len(usual)]
    if (n.op, *chosen) not in _MODES:
        raise UnsupportedError(f"activations={chosen} is not supported")
    return _MODES[(n.op, *chosen)]


def _packed(n: Node, direction: int, hidden: int) -> Any:
    """One direction's weights and biases as MXNet's single vector."""
    gates = _GATES[n.op]
    orders = {1: gates, 2: gates, 3: gates + [gate + len(gates) for gate in gates]}
    present = {index: order for index, order in orders.items() if n.optional(index)}
    no_bias = np.zeros(0 if 3 in present else 2 * len(gates) * hidden)
    if all(n[index].constant for index in present):
        arrays = [
            n[i].values()[direction].reshape(len(o), -1)[o].ravel() for i, o in present.items()
        ]
        packed = np.concatenate([*arrays, no_bias], dtype=n[0].dtype)
        return n.parameters.variable(f"{n.name}_parameters", packed)
    parts = []
    for index, order in present.items():
        own = sym.slice_axis(n[index].symbol, axis=0, begin=direction, end=direction + 1)
        rows = sym.take(reshaped(own, [len(order), -1]), n.constant(order, np.int32))
        parts.append(reshaped(rows, [-1]))
    return sym.concat(*parts, *([n.constant(no_bias)] if no_bias.size else []), dim=0)


def _require_full_lengths(n: Node) -> None:
    if (lengths := n.optional(4)) is None:
        return
    if not lengths.constant or any(length != n[0].shape[0] for length in lengths.sizes()):
        raise UnsupportedError("sequence_lens is not supported")


@converts(*_GATES)
@in_float32
def recurrent(n: Node) -> Any:
    n.only("layout", 0)
    n.only("input_forget", 0)
    n.ignore("hidden_size")
    if n.op == "GRU" and not n.get("linear_before_reset"):
        raise UnsupportedError("MXNet's GRU needs linear_before_reset=1")
    if n.optional(7) and n[7].values().any():
        raise UnsupportedError("peepholes are not supported")
    _require_full_lengths(n)
    hidden = n[2].size(2)
    corner = sym.zeros_like(sym.slice(n.x, begin=[0, 0, 0], end=[1, None, 1]))
    blank = sym.broadcast_axis(sym.cast(corner, dtype=stored(n[0].dtype)), axis=2, size=hidden)
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
    results = []
    for direction, backward in enumerate(backwards[n.get("direction", "forward")]):
        states = [
            sym.slice_axis(n[index].symbol, axis=0, begin=direction, end=direction + 1)
            if n.optional(index)
            else blank
            for index in ((5, 6) if n.op == "LSTM" else (5,))
        ]
        sequence, *last = sym.RNN(
            sym.reverse(n.x, axis=0) if backward else n.x,
            _packed(n, direction, hidden),
            *states,
            mode=_mode(n, direction),
            state_size=hidden,
            num_layers=1,
            state_outputs=True,
        )
        sequence = sym.reverse(sequence, axis=0) if backward else sequence
        results.append([sym.expand_dims(sequence, axis=1), *last])
    return [
        sym.concat(*parts, dim=int(i == 0)) for i, parts in enumerate(zip(*results, strict=True))
    ]


@converts("ReverseSequence")
def reverse_sequence(n: Node) -> Any:
    n.ignore("batch_axis")
    time = n.get("time_axis", 0)
    lengths = sym.cast(n[1].symbol, dtype=stored(n[0].dtype))
    x = sym.expand_dims(sym.swapaxes(n.x, 0, time), axis=-1)
    # MXNet leaves what follows a sequence's end undefined, where ONNX copies it.
    flipped = sym.SequenceReverse(x, lengths, use_sequence_length=True)
    inside = sym.SequenceMask(sym.ones_like(x), lengths, use_sequence_length=True)
    return sym.swapaxes(sym.squeeze(sym.where(inside, flipped, x), axis=-1), 0, time)
