"""Operators on padded sequences, and the fused products of attention."""

import numpy as np

from operators import ALL_TYPES, Bad, Row, Sample, constant, indices, real

from ._layers import with_npx


def each_sequence(change):
    """change(steps, length) for each member of the batch."""

    def reference(x, lengths=None, use_sequence_length=False, axis=0, **keywords):
        members = x.swapaxes(0, 1 - axis)
        lengths = lengths if use_sequence_length else [x.shape[axis]] * len(members)
        results = np.array(
            [change(m, int(n), **keywords) for m, n in zip(members, lengths, strict=True)]
        )
        return results.swapaxes(0, 1 - axis) if results.ndim == x.ndim else results

    return reference


def mask(steps, length, value=0):
    return np.concatenate([steps[:length], np.full_like(steps[length:], value)])


def reverse(steps, length):
    return np.concatenate([steps[:length][::-1], steps[length:]])


def given(lengths, shape=(4, 2, 3), **keywords):
    return Sample(
        real(*shape), constant(np.array(lengths, float)), use_sequence_length=True, **keywords
    )


def sequence_row(name, change, samples, wrong):
    return Row(
        f"nd.Sequence{name}",
        each_sequence(change),
        [*samples, Sample(real(4, 2, 3), indices([1, 4]), use_sequence_length=True), real(3, 2)],
        types=ALL_TYPES,
        large=[given(np.arange(30) + 1, (40, 30, 33))],
        bad=[Bad(given([1, length]), "sequence_length") for length in wrong],
        ours=True,
    )


def parts(x, heads, count):
    """The projections interleaved in x, each of shape (batch * heads, steps, width)."""
    return x.reshape(len(x), x.shape[1] * heads, count, -1).transpose(2, 1, 0, 3)


def scores(queries, keys):
    return queries @ keys.swapaxes(1, 2) / np.sqrt(keys.shape[-1])


def attend(x, weights, heads, count):
    return (
        (weights @ parts(x, heads, count)[-1])
        .swapaxes(0, 1)
        .reshape(weights.shape[1], x.shape[1], -1)
    )


def attention(name, reference, *shapes):
    sample = Sample(*(real(*shape) for shape in shapes), heads=2)
    return Row(f"nd.contrib.interleaved_matmul_{name}", reference, [sample], types=("float32",))


ROWS = [
    *with_npx(
        sequence_row(
            "Mask", mask, [given([2, 0], value=3.0), given([1, 9, 2, 0], axis=1)], [-1, np.nan]
        ),
        "sequence_mask",
    ),
    sequence_row("Reverse", reverse, [given([3, 0])], [-1, 5]),
    sequence_row(
        "Last",
        lambda steps, length: steps[length - 1],
        [given([3, 1]), given([1, 2, 2, 1], axis=1)],
        [0, 5],
    ),
    Row("nd.contrib.div_sqrt_dim", lambda x: x / np.sqrt(x.shape[-1]), [real(2, 3, 5)]),
    attention("selfatt_qk", lambda x, heads: scores(*parts(x, heads, 3)[:2]), (3, 2, 24)),
    attention("selfatt_valatt", lambda x, w, heads: attend(x, w, heads, 3), (3, 2, 24), (4, 3, 3)),
    attention(
        "encdec_qk",
        lambda q, x, heads: scores(parts(q, heads, 1)[0], parts(x, heads, 2)[0]),
        (3, 2, 8),
        (5, 2, 16),
    ),
    attention("encdec_valatt", lambda x, w, heads: attend(x, w, heads, 2), (5, 2, 16), (4, 3, 5)),
]
