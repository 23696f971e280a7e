"""Copies of random shapes, whose lengths fall on both sides of the kernel's tiles and vectors."""

import mxnet as mx
import numpy as np
import pytest

LENGTHS = (1, 2, 3, 4, 5, 8, 17, 64, 67, 130, 1025, 4100, 17000)


def random_array(rng, dtype):
    while np.prod(shape := rng.choice(LENGTHS, rng.integers(1, 6)), dtype=float) > 2e5:
        pass
    return rng.integers(0, 127, shape).astype(dtype)


def random_slice(rng, length):
    low, high = sorted(rng.integers(0, length, 2).tolist())
    step = int(rng.choice([1, 1, 1, 2, -1, -3]))
    return slice(low, high + 1, step) if step > 0 else slice(high, None, step)


def assigned(x, key):
    result = x * 0
    result[key] = x[key]
    return result


def random_calls(rng, shape):
    order = tuple(rng.permutation(len(shape)).tolist())
    axis, count = order[0], int(rng.choice([2, 3, 9]))
    key = tuple(random_slice(rng, length) for length in shape)
    widths = tuple((int(rng.integers(3)), int(rng.integers(2))) for _ in shape)
    both_ends = (slice(None),) * axis + (slice(None, None, max(1, shape[axis] - 1)),)
    return {
        f"transpose {order}": lambda module, x: module.transpose(x, order),
        f"slice {key}": lambda module, x: x[key],
        f"assign {key}": lambda module, x: assigned(x, key),
        f"flip {order[:2]}": lambda module, x: module.flip(x, order[:2]),
        f"roll {axis}": lambda module, x: module.roll(x, count, axis),
        f"repeat {count} {axis}": lambda module, x: module.repeat(x, count, axis),
        f"tile {count}": lambda module, x: module.tile(x, count),
        f"stack {axis + 1}": lambda module, x: module.stack([x, x * 0], axis + 1),
        f"pad {widths}": lambda module, x: module.pad(x, widths, constant_values=7),
        f"reflect {widths}": lambda module, x: module.pad(x, widths, "reflect"),
        f"symmetric {widths}": lambda module, x: module.pad(x, widths, "symmetric"),
        f"edge {widths}": lambda module, x: module.pad(x, widths, "edge"),
        f"flip {axis}": lambda module, x: module.flip(x, axis),
        f"join {axis}": lambda module, x: module.concatenate([x, x * 0, x[both_ends]], axis),
        f"split {axis}": lambda module, x: module.split(module.repeat(x, 3, axis), 3, axis)[1],
    }


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
def test_copies_agree_with_numpy(dtype):
    rng = np.random.default_rng(np.dtype(dtype).itemsize)
    with mx.np_shape(), mx.util.np_array():
        for _ in range(25):
            values = random_array(rng, dtype)
            array = mx.np.array(values, dtype=dtype)
            for name, call in random_calls(rng, values.shape).items():
                result = call(mx.np, array).asnumpy()
                assert np.array_equal(result, call(np, values)), (values.shape, name)
