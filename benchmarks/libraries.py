"""Each library's usual way to do each operator. A call returns only once its result is ready."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from benchmarks.cases import Array
from benchmarks.workloads import seeded

Call = Callable[[], Any]


class Library(Protocol):
    version: str

    def bind(self, operator: str, inputs: list[Array]) -> Call: ...

    def to_numpy(self, result: Any) -> Array: ...


def seed_gluon_weights(network: Any) -> None:
    """NumPy's generator, unlike MXNet's, gives the same weights with any number of threads."""
    weights = network.collect_params(".*weight").values()
    for weight, values in zip(weights, seeded.weights(w.shape for w in weights), strict=True):
        weight.set_data(import_module("mxnet").nd.array(values))


class MXNet:
    def __init__(self) -> None:
        self.mx = import_module("mxnet")
        self.version: str = self.mx.__version__

    def operators(self) -> dict[str, Callable[..., Any]]:
        linalg = self.mx.nd.linalg
        return {
            "gemm2": linalg.gemm2,
            "trsm": linalg.trsm,
            "potrf": linalg.potrf,
            "inverse": linalg.inverse,
            "solve": self.mx.np.linalg.solve,
            "syrk": linalg.syrk,
            "slogdet": lambda a: linalg.slogdet(a)[1],
        }

    def bind(self, operator: str, inputs: list[Array]) -> Call:
        arrays = [self.mx.nd.array(x, dtype=x.dtype) for x in inputs]
        if operator == "likelihood":
            function = self._likelihood(*arrays)
        elif operator == "resnet18":
            function = self._resnet18()
        else:
            function = self.operators()[operator]
        if operator == "solve":
            arrays = [x.as_np_ndarray() for x in arrays]

        def call() -> Any:
            result = function(*arrays)
            result.wait_to_read()
            return result

        return call

    def to_numpy(self, result: Any) -> Array:
        return result if isinstance(result, np.ndarray) else np.asarray(result.asnumpy())

    def _likelihood(self, x: Any, y: Any) -> Callable[..., Any]:
        nd = self.mx.nd
        identity = nd.eye(x.shape[-1], dtype=x.dtype)
        x.attach_grad()

        def step(x: Any, y: Any) -> Any:
            with self.mx.autograd.record():
                factor = nd.linalg.potrf(nd.linalg.gemm2(x, x, transpose_b=True) + identity)
                z = nd.linalg.trsm(factor, y)
                loss = 0.5 * (z * z).sum() + nd.linalg.sumlogdiag(factor).sum()
            loss.backward()
            nd.waitall()
            return x.grad

        return step

    def _resnet18(self) -> Callable[..., Any]:
        network = self.mx.gluon.model_zoo.vision.resnet18_v1()
        network.initialize()
        network(self.mx.nd.zeros((1, 3, 32, 32)))
        seed_gluon_weights(network)
        network.hybridize(static_alloc=True, static_shape=True)
        return lambda images: network(images)


class PyTorch:
    def __init__(self) -> None:
        self.torch = import_module("torch")
        self.version: str = self.torch.__version__

    def bind(self, operator: str, inputs: list[Array]) -> Call:
        torch = self.torch
        tensors = [torch.tensor(x) for x in inputs]
        if operator == "likelihood":
            return self._likelihood(*tensors)
        if operator == "add":
            out = torch.empty_like(tensors[0])
            return lambda: torch.add(*tensors, out=out)
        function = {
            "gemm2": torch.bmm,
            "trsm": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False),
            "potrf": torch.linalg.cholesky,
            "inverse": torch.linalg.inv,
            "solve": torch.linalg.solve,
            "syrk": lambda a: torch.bmm(a, a.mT),
            "slogdet": lambda a: torch.linalg.slogdet(a)[1],
        }[operator]
        return lambda: function(*tensors)

    def to_numpy(self, result: Any) -> Array:
        return np.asarray(result.numpy())

    def _likelihood(self, x: Any, y: Any) -> Call:
        torch = self.torch
        identity = torch.eye(x.shape[-1], dtype=x.dtype)
        x.requires_grad_()

        def step() -> Any:
            x.grad = None
            factor = torch.linalg.cholesky(torch.bmm(x, x.mT) + identity)
            z = torch.linalg.solve_triangular(factor, y, upper=False)
            loss = 0.5 * (z * z).sum() + factor.diagonal(dim1=-2, dim2=-1).log().sum()
            loss.backward()
            return x.grad

        return step


class Jax:
    def __init__(self) -> None:
        self.jax = import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.version: str = self.jax.__version__

    def bind(self, operator: str, inputs: list[Array]) -> Call:
        jnp, linalg = self.jax.numpy, self.jax.lax.linalg
        function = {
            "gemm2": jnp.matmul,
            "trsm": lambda a, b: linalg.triangular_solve(a, b, left_side=True, lower=True),
            "potrf": lambda a: linalg.cholesky(a, symmetrize_input=False),
            "inverse": jnp.linalg.inv,
            "solve": jnp.linalg.solve,
            "syrk": lambda a: a @ a.mT,
            "slogdet": lambda a: jnp.linalg.slogdet(a)[1],
        }[operator]
        compiled, arrays = self.jax.jit(function), [jnp.array(x) for x in inputs]
        return lambda: compiled(*arrays).block_until_ready()

    def to_numpy(self, result: Any) -> Array:
        return np.asarray(result)


class NumPy:
    version: str = np.__version__

    def bind(self, operator: str, inputs: list[Array]) -> Call:
        functions: dict[str, Callable[..., Any]] = {
            "gemm2": np.matmul,
            "trsm": np.linalg.solve,  # NumPy has no triangular solver.
            "potrf": np.linalg.cholesky,
            "inverse": np.linalg.inv,
            "solve": np.linalg.solve,
            "syrk": lambda a: a @ a.swapaxes(-1, -2),
            "slogdet": lambda a: np.linalg.slogdet(a)[1],
        }
        function = functions[operator]
        return lambda: function(*inputs)

    def to_numpy(self, result: Any) -> Array:
        return np.asarray(result)


class NumPyAndMXNet(NumPy):
    """NumPy in a process where MXNet's engine has started."""

    def __init__(self) -> None:
        import_module("mxnet").nd.ones((64, 64)).sum().wait_to_read()


LIBRARIES: dict[str, Callable[[], Library]] = {
    "mxnet": MXNet,
    "torch": PyTorch,
    "jax": Jax,
    "numpy": NumPy,
    "numpy and mxnet": NumPyAndMXNet,
}
