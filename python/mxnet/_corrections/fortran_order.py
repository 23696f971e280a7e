"""`mx.np.reshape` with order="F", which the engine accepts and ignores."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def honoured(reshape: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the operator's function."""

    @functools.wraps(reshape)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (args[2] if len(args) > 2 else kwargs.get("order")) not in ("F", "f"):
            return reshape(*args, **kwargs)
        given = dict(zip(("a", "newshape", "order", "out"), args, strict=False)) | kwargs
        backwards = tuple(np.atleast_1d(given["newshape"]).tolist()[::-1])
        result = reshape(given["a"].T, backwards).T
        return result if given.get("out") is None else result.copyto(given["out"])

    return call
