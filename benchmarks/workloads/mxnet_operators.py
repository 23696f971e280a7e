"""The everyday operators in `mx.nd`."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from operator import add, mul
from typing import Any

from benchmarks.libraries import Call
from benchmarks.workloads import seeded
from benchmarks.workloads.operands import Size, operands

mx = import_module("mxnet")
nd = mx.nd


def bind(operator: str, dimensions: list[int], backward: bool) -> Call:
    size = Size(*dimensions)
    function, inputs = _function(operator, size), operands(operator, size)
    arrays = [nd.array(x) for x in inputs]

    def forward() -> list[Any]:
        result = function(*arrays)
        results = result if isinstance(result, list) else [result]
        results[-1].wait_to_read()
        return results

    if not backward:
        return forward
    variables = [array for array, x in zip(arrays, inputs, strict=True) if x.dtype.kind == "f"]
    for variable in variables:
        variable.attach_grad()
    gradients = [variable.grad for variable in variables]
    head = nd.array(seeded.normal(forward()[0].shape))

    def both_passes() -> list[Any]:
        with mx.autograd.record():
            result = function(*arrays)
        result.backward(head)
        nd.waitall()
        return gradients

    return both_passes


def bind_sums(count: int) -> Call:
    """A chain of `count` sums of 16 values, and one wait."""
    a, b = (nd.array(seeded.normal([16], seed)) for seed in (1, 2))

    def sums() -> list[Any]:
        result = a
        for _ in range(count):
            result = result + b
        result.wait_to_read()
        return [result]

    return sums


def _function(operator: str, size: Size) -> Callable[..., Any]:
    functions: dict[str, Callable[..., Any]] = {
        "power": lambda a: a**1.5,
        "softrelu": partial(nd.Activation, act_type="softrelu"),
        "gelu": partial(nd.LeakyReLU, act_type="gelu"),
        "prelu": partial(nd.LeakyReLU, act_type="prelu"),
        "clip": partial(nd.clip, a_min=0, a_max=6),
        "multiply": mul,
        "multiply column": mul,
        "add row": add,
        "layer norm": nd.LayerNorm,
        "instance norm": partial(nd.InstanceNorm, eps=1e-5),
        "sum all": nd.sum,
        "sum last": partial(nd.sum, axis=-1),
        "mean first": partial(nd.mean, axis=0),
        "mean last": partial(nd.mean, axis=-1),
        "max last": partial(nd.max, axis=-1),
        "argmax": partial(nd.argmax, axis=-1),
        "topk": partial(nd.topk, k=5),
        "transpose heads": partial(nd.transpose, axes=(0, 2, 1, 3)),
        "transpose last": partial(nd.transpose, axes=(0, 2, 1)),
        "swapaxes": partial(nd.swapaxes, dim1=0, dim2=1),
        "concat": partial(nd.concat, dim=2),
        "split": partial(nd.split, num_outputs=4, axis=2),
        "tile": partial(nd.tile, reps=(1, 1, size.width)),
        "pad": partial(nd.pad, mode="constant", pad_width=(0,) * 4 + (1,) * 4),
        "upsample": partial(nd.UpSampling, scale=2, sample_type="nearest"),
        "dropout": partial(nd.Dropout, p=0.1),
        "embedding": lambda table, rows: nd.Embedding(rows, table, *table.shape),
        "elu": partial(nd.LeakyReLU, act_type="elu", slope=1),
        "squared": lambda a: a**2,
        "sum middle": partial(nd.sum, axis=1),
        "min middle": partial(nd.min, axis=1),
        "max first": partial(nd.max, axis=0),
        "norm last": partial(nd.norm, axis=2),
        "softmax middle": partial(nd.softmax, axis=1),
        "flip": partial(nd.flip, axis=2),
        "every other": lambda a: a[:, :, ::2],
        "repeat": partial(nd.repeat, repeats=2, axis=1),
        "tile twice": partial(nd.tile, reps=(1, 2, 1)),
        "stack": partial(nd.stack, axis=1),
        "outer": mul,
        "channels last": partial(nd.transpose, axes=(0, 2, 3, 1)),
        "reflect": partial(nd.pad, mode="reflect", pad_width=(0,) * 4 + (2,) * 4),
        "bilinear": partial(nd.contrib.BilinearResize2D, scale_height=2, scale_width=2),
        "L2 norm": nd.L2Normalization,
    }
    return functions.get(operator) or getattr(nd, operator)
