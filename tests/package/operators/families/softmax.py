"""softmax and its kin."""

import numpy as np

from operators import FLOATS, Bad, Row, Sample, indices, real


def log_softmax(x, length=None, axis=-1, temperature=1, use_length=False, dtype=None):
    x = np.moveaxis(x, axis, -1) / temperature
    counts = np.arange(x.shape[-1]) < (length[..., None] if use_length else x.shape[-1])
    x = np.where(counts, x, -np.inf)
    with np.errstate(invalid="ignore"):
        shifted = x - np.logaddexp.reduce(x, axis=-1, keepdims=True)
    return np.moveaxis(np.where(counts, shifted, -np.inf), -1, axis)


def softmax(*arrays, **options):
    return np.exp(log_softmax(*arrays, **options))


def softmin(x, **options):
    return softmax(-x, **options)


SAMPLES = [
    Sample(real(2, 19), axis=-1, temperature=0.5),
    Sample(real(2, 3, 11), axis=1),
    Sample(real(5, 2) * 300, axis=0, temperature=-2.0),
]
LARGE = [Sample(real(3, 16, 9, 37)), Sample(real(3, 16, 9, 37), axis=1)]
LENGTHS = indices([[3, 0], [1, 2]], "int32")

ROWS = [
    Row(name, reference, SAMPLES, large=LARGE, types=FLOATS, ours=True, bad=[bad])
    for name, reference in {
        "nd.softmax": softmax,
        "nd.softmin": softmin,
        "nd.log_softmax": log_softmax,
        "npx.log_softmax": log_softmax,
    }.items()
    for bad in [Bad(Sample(real(2, 3), axis=2), "axis 2 is out of range")]
] + [
    Row(
        "nd.softmax with lengths",
        softmax,
        [
            Sample(real(2, 2, 3), LENGTHS, use_length=True),
            Sample(real(2, 3, 2), LENGTHS, axis=-2, use_length=True),
        ],
        ours=True,
        bad=[
            Bad(Sample(real(2, 2, 2), LENGTHS, use_length=True), "length must be between 0 and 2")
        ],
    ),
    Row(
        "nd.softmax widened",
        softmax,
        [Sample(real(2, 5), dtype="float64")],
        types=("float32",),
        returns="float64",
        ours=True,
    ),
]
