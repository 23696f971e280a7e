"""Look for a class in a module's text, since importing the module would run it."""

import ast
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder


def declares(module: str, name: str, bases: Iterable[type]) -> bool:
    """Whether the module imports MXNet, and derives the class `name` from one of `bases`."""
    places, source = sys.path, ""
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, places)):
            return False
        places = list(spec.submodule_search_locations or ())
        source = getattr(spec.loader, "get_source", lambda _: "")(part) or ""
    known = {base.__name__ for base in bases}
    for node in ast.walk(ast.parse(source if "mxnet" in source else "")):
        if isinstance(node, ast.ClassDef) and any(
            ast.unparse(base).rpartition(".")[2] in known for base in node.bases
        ):
            if node.name == name:
                return True
            known.add(node.name)
    return False
