"""A program is plain data. It stays valid when any step or call is left out."""

import random
from dataclasses import dataclass, field

import torch

from .steps import STEPS, WIDTHS

# Networks are mostly made of these.
COMMON = ["convolution"] * 4 + ["batch_norm", "activation", "combination"] * 2 + ["pooling"]
REQUESTS = ["write", "write", "add", "null"]
NEAR = 1e-4


def generate(seed):
    rng = random.Random(seed)
    return {
        "front_end": rng.choice(["nd", "np"]),
        "shape": [rng.choice(WIDTHS), rng.randint(1, 9), rng.randint(2, 9)],
        "steps": [
            [rng.choice([*STEPS, *COMMON]), rng.getrandbits(16)] for _ in range(rng.randint(3, 12))
        ],
        "also_returns": rng.choice([None, None, "input", "parameter", "intermediate"]),
        "calls": [
            {
                "mode": rng.choice(["train", "predict"] * 2 + ["record in predict mode"]),
                "batch": rng.choice([1, 2, 2, 5]),
                # An equal seed keeps the weights, or the requests, of the call before.
                "weights": rng.choice([0, 0, 1]),
                "requests": rng.choice([0, 0, rng.getrandbits(8)]),
            }
            for _ in range(4)
        ],
    }


def smaller(program):
    for key in ("steps", "calls"):
        for i in range(len(program[key]) if len(program[key]) > 1 else 0):
            yield program | {key: program[key][:i] + program[key][i + 1 :]}
    if program["also_returns"]:
        yield program | {"also_returns": None}


@dataclass
class Reference:
    is_training: bool
    # Rounding may then put a value on the other side, and change a gradient by much.
    is_near_a_kink: bool = False

    def turns_at(self, zeros):
        size = zeros.detach().abs()
        self.is_near_a_kink |= bool(((size > 0) & (size < NEAR)).any())
        return zeros


@dataclass
class Choices:
    """Draws a step's options, and notes the arrays that it takes: value numbers and names."""

    rng: random.Random
    graph: "Graph"
    operands: list = field(default_factory=list)

    def __call__(self, options):
        return self.rng.choice(options)

    def earlier(self, suits):
        numbers = [i for i, shape in enumerate(self.graph.shapes) if suits(shape)]
        self.operands.append(self(numbers))
        return self.graph.shapes[self.operands[-1]]

    def parameter(self, *shape, kind="weight"):
        self.operands.append(name := f"p{len(self.graph.parameters)}_{kind}")
        self.graph.parameters[name] = shape

    def statistic(self, *shape):
        self.parameter(*shape, kind="moving")


class Graph:
    def __init__(self, program):
        self.shapes, self.parameters, self.nodes = [tuple(program["shape"])], {}, []
        for name, seed in program["steps"]:
            choose = Choices(random.Random(seed), self)
            choose.operands.append(max(0, len(self.shapes) - choose([1, 1, 1, 2, 3])))
            functions = STEPS[name](choose, self.shapes[choose.operands[0]])
            self.nodes.append((functions, choose.operands))
            arrays = (
                torch.ones(self.parameters.get(each) or (1, *self.shapes[each]))
                for each in choose.operands
            )
            self.shapes.append(tuple(functions[0](Reference(False), *arrays).shape[1:]))
        read = {operand for _, operands in self.nodes for operand in operands}
        self.outputs = [number for number in range(len(self.shapes)) if number not in read]
        self.outputs += {
            "input": [0],
            "intermediate": [len(self.shapes) // 2],
            "parameter": self.trained[:1],
        }.get(program["also_returns"], [])

    @property
    def trained(self):
        return [name for name in self.parameters if name.endswith("weight")]

    def evaluate(self, library, module, x, parameters):
        values = {0: x, **parameters}
        for number, (functions, operands) in enumerate(self.nodes, 1):
            function = functions[["torch", "nd", "np"].index(library)]
            values[number] = function(module, *(values[operand] for operand in operands))
        return [values[output] for output in self.outputs]

    def requests(self, seed):
        rng = random.Random(seed)
        chosen = {name: rng.choice(REQUESTS) if seed else "write" for name in self.trained}
        return {"data": rng.choice(REQUESTS[:3]) if seed else "write", **chosen}
