"""Fitting calls that today's NumPy dispatches to `mxnet.numpy`, which copies NumPy 1.17."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Function = Callable[..., Any]

_OLD_KEYWORDS: dict[Function, dict[str, str]] = {
    np.clip: {"min": "a_min", "max": "a_max"},
    np.percentile: {"method": "interpolation"},
    np.quantile: {"method": "interpolation"},
    np.reshape: {"shape": "newshape"},
    np.std: {"correction": "ddof"},
    np.var: {"correction": "ddof"},
}


@functools.cache
def _parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # NumPy's functions in C had no signature before 2.4
        return {}


def _is_default(function: Function, keyword: str, value: object) -> bool:
    parameter = _parameters(function).get(keyword)
    default = None if parameter is None else parameter.default
    return value is default or (isinstance(value, str) and value == default)


def mxnet_keywords(
    theirs: Function, ours: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any] | None:
    """Respell the keywords of a call to `theirs` for `ours`, or give None if it lacks one."""
    old_names = _OLD_KEYWORDS.get(theirs, {})
    keywords = {old_names.get(name, name): value for name, value in kwargs.items()}
    if theirs is np.clip:  # NumPy 2 made both bounds optional
        keywords = dict.fromkeys(("a", "a_min", "a_max")[len(args) :]) | keywords
    accepted = _parameters(ours)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return keywords
    for name in keywords.keys() - accepted.keys():
        if not _is_default(theirs, name, keywords.pop(name)):
            return None
    return keywords


@functools.cache
def _result_examples() -> dict[Function, Any]:
    one = np.ones((1, 1))
    return {
        np.atleast_1d: np.atleast_1d(one, one),
        np.atleast_2d: np.atleast_2d(one, one),
        np.atleast_3d: np.atleast_3d(one, one),
        np.broadcast_arrays: np.broadcast_arrays(one, one),
        np.linalg.eig: np.linalg.eig(one),
        np.linalg.eigh: np.linalg.eigh(one),
        np.meshgrid: np.meshgrid(one, one),
    }


def numpy_result(theirs: Function, result: Any) -> Any:
    """Put several arrays in the kind of sequence that this NumPy's `theirs` returns."""
    if isinstance(result, (list, tuple)) and theirs in _result_examples():
        return same_sequence(_result_examples()[theirs], list(result))
    return result


def ufunc_operand(value: Any) -> Any:
    """Make a NumPy number a Python one, which cannot widen the result as NumPy 2's would.

    NumPy passes it as an array without dimensions in comparisons, such as `np.float32(2) < x`.
    """
    if isinstance(value, (np.ndarray, np.generic)) and value.ndim == 0:
        return value.item()
    return value


def needs_numpy(operands: list[Any], kwargs: dict[str, Any]) -> bool:
    """Tell whether a ufunc was given an array-like that MXNet's operators refuse."""
    return any(isinstance(x, (np.ndarray, list, tuple)) for x in (*operands, kwargs.get("out")))


def same_sequence(original: Any, items: list[Any]) -> Any:
    """Rebuild a list or tuple. NumPy now returns named tuples, as from `linalg.qr`."""
    return getattr(original, "_make", type(original))(items)


def with_named_options(
    theirs: Function, ours: Function | None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Name the optional arguments from `out` on, or from where the two signatures part."""
    our_names = list(_parameters(ours or theirs))
    old_names = _OLD_KEYWORDS.get(theirs, {}) if ours else {}
    parameters = list(_parameters(theirs).values())[: len(args)]
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            break
        optional = parameter.default is not parameter.empty
        name = old_names.get(parameter.name, parameter.name)
        parts = name == "out" or our_names[position : position + 1] != [name]
        if optional and parts and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            rest = zip(parameters[position:], args[position:], strict=True)
            return args[:position], {key.name: value for key, value in rest} | kwargs
    return args, kwargs


def operand_type(ours: Any, theirs: Any, out: Any) -> Any:
    """Give the type for a NumPy array beside one of ours. As in NumPy, `x += y` keeps x's."""
    fits = np.can_cast(theirs.dtype, ours.dtype, "safe" if out is None else "same_kind")
    return ours.dtype if fits else theirs.dtype
