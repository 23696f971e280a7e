"""The everyday operators in PyTorch. Views are copied, since MXNet's results are copies."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from benchmarks.libraries import Call
from benchmarks.workloads import seeded
from benchmarks.workloads.operands import Size, operands

torch = import_module("torch")
functional = torch.nn.functional


def bind(operator: str, dimensions: list[int], backward: bool) -> Call:
    size = Size(*dimensions)
    function = _function(operator, size)
    tensors = [torch.tensor(x) for x in operands(operator, size)]

    def forward() -> list[Any]:
        result = function(*tensors)
        return result if isinstance(result, list) else [result]

    if not backward:
        return forward
    head = torch.tensor(seeded.normal(forward()[0].shape))
    variables = [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]
    return lambda: torch.autograd.grad(function(*tensors), variables, head)


def bind_sums(count: int) -> Call:
    a, b = (torch.tensor(seeded.normal([16], seed)) for seed in (1, 2))

    def sums() -> list[Any]:
        result = a
        for _ in range(count):
            result = result + b
        return [result]

    return sums


def _function(operator: str, size: Size) -> Callable[..., Any]:
    functions: dict[str, Callable[..., Any]] = {
        "power": partial(torch.pow, exponent=1.5),
        "softrelu": functional.softplus,
        "gelu": functional.gelu,
        "clip": partial(torch.clip, min=0, max=6),
        "multiply column": torch.multiply,
        "add row": torch.add,
        "softmax": partial(torch.softmax, dim=-1),
        "log_softmax": partial(torch.log_softmax, dim=-1),
        "layer norm": lambda a, scale, shift: functional.layer_norm(a, [size.width], scale, shift),
        "instance norm": lambda a, *affine: functional.instance_norm(a, None, None, *affine),
        "sum all": torch.sum,
        "sum last": partial(torch.sum, dim=-1),
        "mean first": partial(torch.mean, dim=0),
        "mean last": partial(torch.mean, dim=-1),
        "max last": partial(torch.amax, dim=-1),
        "argmax": partial(torch.argmax, dim=-1),
        "topk": lambda a: torch.topk(a, 5).indices,
        "sort": lambda a: torch.sort(a).values,
        "transpose heads": partial(_swapped, first=1, second=2),
        "transpose last": partial(_swapped, first=1, second=2),
        "swapaxes": partial(_swapped, first=0, second=1),
        "concat": lambda *parts: torch.concat(parts, dim=2),
        "split": lambda a: [part.contiguous() for part in torch.tensor_split(a, 4, dim=2)],
        "tile": partial(torch.tile, dims=(1, 1, size.width)),
        "pad": partial(functional.pad, pad=(1,) * 4),
        "upsample": partial(functional.interpolate, scale_factor=2),
        "take": lambda table, rows: torch.index_select(table, 0, rows),
        "dropout": partial(functional.dropout, p=0.1),
        "embedding": lambda table, rows: functional.embedding(rows, table),
        "elu": functional.elu,
        "squared": lambda a: a**2,
        "sum middle": partial(torch.sum, dim=1),
        "min middle": partial(torch.amin, dim=1),
        "max first": partial(torch.amax, dim=0),
        "norm last": partial(torch.norm, dim=2),
        "softmax middle": partial(torch.softmax, dim=1),
        "flip": partial(torch.flip, dims=[2]),
        "every other": lambda a: a[:, :, ::2].contiguous(),
        "repeat": partial(torch.repeat_interleave, repeats=2, dim=1),
        "tile twice": partial(torch.tile, dims=(1, 2, 1)),
        "gammaln": torch.lgamma,
        "stack": lambda *parts: torch.stack(parts, dim=1),
        "outer": torch.multiply,
        "channels last": lambda a: a.permute(0, 2, 3, 1).contiguous(),
        "reflect": partial(functional.pad, pad=(2,) * 4, mode="reflect"),
        "bilinear": partial(
            functional.interpolate, scale_factor=2, mode="bilinear", align_corners=True
        ),
        "L2 norm": functional.normalize,
    }
    return functions.get(operator) or getattr(torch, operator)


def _swapped(tensor: Any, first: int, second: int) -> Any:
    return tensor.swapaxes(first, second).contiguous()
