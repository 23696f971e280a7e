"""Read an ONNX file as a Gluon block."""

from typing import Any

from ...._onnx import UnsupportedError, require_onnx


def import_to_gluon(model_file: Any, ctx: Any) -> Any:
    """Give a `SymbolBlock` whose parameters are on `ctx`, which is one context or a list."""
    from mxnet.gluon import SymbolBlock
    from mxnet.symbol import var

    from ...._onnx.importer.graph import imported

    model = require_onnx().load_model(model_file)
    symbol, arguments, states = imported(model)
    weights = {tensor.name for tensor in model.graph.initializer}
    if not (inputs := [var(x.name) for x in model.graph.input if x.name not in weights]):
        raise UnsupportedError(
            "The model has no input, and a Gluon block needs one: use import_model"
        )
    block = SymbolBlock(symbol, inputs)
    for name, parameter in block.collect_params().items():
        if (array := (arguments | states).get(name)) is not None:
            parameter.shape = array.shape
            parameter.cast(array.dtype)
            parameter._load_init(array, ctx=ctx)
    return block
