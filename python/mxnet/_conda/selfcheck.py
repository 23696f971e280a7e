"""The checks behind `python -m mxnet.info --check`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..autograd import record
from ..base import MXNetError
from ..context import cpu, gpu, num_gpus
from ..gluon import nn
from ..kvstore import create
from ..ndarray import RNN, Convolution, array, batch_dot, linalg, zeros
from ..runtime import Features

_BATCH = 19
_SIZES = (1, 4, 33)
_TOLERANCES = {"float32": 1e-3, "float64": 1e-9}
# On Ampere and Ada, cuDNN multiplies with TF32's ten bits.
_CUDNN_TOLERANCE = 1e-2


class WrongResult(Exception):
    """MXNet and NumPy disagree."""


def _compare(what: str, found: Any, expected: Any, tolerance: float) -> None:
    if found.shape != expected.shape:
        raise WrongResult(f"{what} has shape {found.shape} instead of {expected.shape}")
    error = np.abs(found.asnumpy() - expected).max() / np.abs(expected).max()
    if not error <= tolerance:  # NaN fails too
        raise WrongResult(f"{what} differs from NumPy by {error:.1e}")


def _results(context: Any, dtype: str, size: int) -> Iterator[tuple[str, Any, Any]]:
    """Each operator's name, its result, and NumPy's in float64."""
    a, b = np.random.default_rng(size).standard_normal((2, _BATCH, size, size))
    a_t = a.swapaxes(1, 2)
    spd = a @ a_t / size + np.eye(size)
    lower = np.linalg.cholesky(spd)
    mx_a, mx_b, mx_spd, mx_lower = (
        array(matrices, ctx=context, dtype=dtype) for matrices in (a, b, spd, lower)
    )
    yield "gemm", linalg.gemm(mx_a, mx_b, mx_spd, alpha=2, beta=3), 2 * a @ b + 3 * spd
    yield "gemm2", linalg.gemm2(mx_a, mx_b, transpose_a=True), a_t @ b
    yield "batch_dot", batch_dot(mx_a, mx_b), a @ b
    yield "trsm", linalg.trsm(mx_lower, mx_b), np.linalg.solve(lower, b)
    yield "trmm", linalg.trmm(mx_lower, mx_b), lower @ b
    yield "syrk", linalg.syrk(mx_a), a @ a_t
    yield "potrf", linalg.potrf(mx_spd), lower
    yield "potri", linalg.potri(mx_lower), np.linalg.inv(spd)
    yield "inverse", linalg.inverse(mx_spd), np.linalg.inv(spd)
    yield "det", linalg.det(mx_spd), np.linalg.det(spd)
    yield "syevd", linalg.syevd(mx_spd)[1], np.linalg.eigvalsh(spd)
    q, triangle = linalg.gelqf(mx_spd)
    yield "gelqf", linalg.gemm2(triangle, q), spd


def batched_operators(context: Any) -> None:
    for dtype, tolerance in _TOLERANCES.items():
        for size in _SIZES:
            for name, found, expected in _results(context, dtype, size):
                _compare(f"{name} ({dtype}, n = {size})", found, expected, tolerance)


def hybridized_block(context: Any) -> None:
    """On a GPU, this chain of elementwise operators is fused and compiled, forwards and back."""
    values = np.random.default_rng(0).standard_normal((8, 16))
    block = nn.HybridLambda(lambda ops, x: ops.tanh(x * x + x) * 2 + ops.exp(x))
    # A small graph would be inlined while it is recorded, and so not be fused.
    block.hybridize(static_alloc=True, inline_limit=0)
    x = array(values, ctx=context, dtype="float32")
    x.attach_grad()
    with record():
        y = block(x)
    y.backward()
    inner = np.tanh(values * values + values)
    slope = 2 * (1 - inner**2) * (2 * values + 1) + np.exp(values)
    _compare("the output", y, 2 * inner + np.exp(values), _TOLERANCES["float32"])
    _compare("the gradient", x.grad, slope, _TOLERANCES["float32"])


def convolution(context: Any) -> None:
    random = np.random.default_rng(0)
    images, filters = random.standard_normal((2, 3, 8, 8)), random.standard_normal((4, 3, 3, 3))
    inputs = (array(each, ctx=context, dtype="float32") for each in (images, filters))
    found = Convolution(*inputs, kernel=(3, 3), num_filter=4, no_bias=True)
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
    _compare(
        "the output", found, np.einsum("ncyxij,fcij->nfyx", windows, filters), _CUDNN_TOLERANCE
    )


def recurrence(context: Any) -> None:
    random, size = np.random.default_rng(0), 8
    steps, states = random.standard_normal((5, 2, size)), [random.standard_normal((2, size))]
    weights, biases = random.standard_normal((2, size, size)) / size, random.random((2, size))
    packed = np.concatenate([weights.ravel(), biases.ravel()])
    inputs = (
        array(each, ctx=context, dtype="float32") for each in (steps, packed, states[0][None])
    )
    found = RNN(*inputs, state_size=size, num_layers=1, mode="rnn_tanh")
    for step in steps:
        states.append(np.tanh(step @ weights[0].T + states[-1] @ weights[1].T + biases.sum(axis=0)))
    _compare("the output", found, np.stack(states[1:]), _CUDNN_TOLERANCE)


def reduction(store_name: str, contexts: list[Any]) -> None:
    """Sum one array from each context, and read the sum back on each."""
    parts = np.random.default_rng(0).standard_normal((len(contexts), 64, 64))
    store = create(store_name)
    store.init(0, zeros(parts[0].shape, ctx=contexts[0]))
    store.push(0, [array(parts[i], ctx=context) for i, context in enumerate(contexts)])
    sums = [zeros(parts[0].shape, ctx=context) for context in contexts]
    store.pull(0, out=sums)
    for found in sums:
        _compare(f"the sum on {found.context}", found, parts.sum(axis=0), _TOLERANCES["float32"])


def _passes(title: str, check: Callable[[], object]) -> bool:
    # The title goes first, so that a crash or a hang shows where it happened.
    print(f"{title}: ", end="", flush=True)
    try:
        check()
    except (MXNetError, WrongResult) as error:
        print(f"FAILED: {error}")
        return False
    print("ok")
    return True


def run() -> bool:
    """Print a line for each check. A CUDA build that finds no GPU fails."""
    features = Features()
    gpus: list[Any] = []
    results = []

    def find_gpus() -> None:
        gpus.extend(gpu(number) for number in range(num_gpus()))
        if not gpus:
            raise MXNetError("CUDA sees no GPU; try nvidia-smi, and check CUDA_VISIBLE_DEVICES")

    if features.is_enabled("CUDA"):
        results.append(_passes("finding GPUs", find_gpus))
    working = []
    for context in [cpu(), *gpus]:
        passed = [
            _passes(f"{title} on {context}", functools.partial(check, context))
            for title, check in {
                "batched operators": batched_operators,
                "hybridized block": hybridized_block,
                "convolution": convolution,
                "RNN": recurrence,
            }.items()
        ]
        results += passed
        if all(passed) and context in gpus:
            working.append(context)
    if not features.is_enabled("NCCL"):
        print("NCCL reduction: skipped, this build has no NCCL")
    elif not working:
        print("NCCL reduction: skipped, there is no working GPU")
    else:
        results.append(_passes(f"NCCL reduction on {working}", lambda: reduction("nccl", working)))
    return all(results)
