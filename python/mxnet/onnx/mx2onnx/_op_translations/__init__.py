"""Helpers for users' converters. `node` and `kwargs` are what a converter is called with."""

import ast
from typing import Any

import numpy as np

from ...._onnx import require_onnx


def get_inputs(node: Any, kwargs: Any) -> tuple[str, list[str], dict[str, str]]:
    return node["name"], [value.name for value in _inputs(node, kwargs)], node.get("attrs", {})


def get_input_dtypes(node: Any, kwargs: Any) -> list[Any]:
    return [value.dtype for value in _inputs(node, kwargs)]


def _inputs(node: Any, kwargs: Any) -> list[Any]:
    return [kwargs["outputs_lookup"][source][output] for source, output, *_ in node["inputs"]]


def convert_string_to_list(string_val: str) -> list[int | None]:
    items = ast.literal_eval(string_val.replace("L", ""))
    return list(items) if isinstance(items, tuple | list) else [items]


def parse_helper(attrs: Any, attrs_name: str, alt_value: Any = None) -> Any:
    text = str((attrs or {}).get(attrs_name))
    return tuple(convert_string_to_list(text)) if text.startswith("(") else alt_value


def get_boolean_attribute_value(attrs: Any, attr_name: str) -> int:
    return int(attrs.get(attr_name) in ("True", "1"))


def create_basic_op_node(op_name: str, node: Any, kwargs: Any) -> list[Any]:
    name, inputs, _ = get_inputs(node, kwargs)
    return [require_onnx().helper.make_node(op_name, inputs, [name], name)]


def create_tensor(values: Any, name: str, initializer: list[Any], dtype: Any = "int64") -> None:
    initializer.append(require_onnx().numpy_helper.from_array(np.array(values, dtype), name))


def create_const_node(input_name: str, value: Any, kwargs: Any) -> None:
    create_tensor(value, input_name, kwargs["initializer"], value.dtype)


create_const_scalar_node = create_const_node
