"""Put our readers and checks in front of the engine's data iterators."""

import functools
from collections.abc import Callable
from typing import Any

from . import locations

_TABLE_FILES = ("data_csv", "label_csv", "data_libsvm", "label_libsvm")


def checked(create: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the function that makes one kind of the engine's iterators."""
    kind = create.__name__

    @functools.wraps(create)
    def creator(*args: Any, **options: Any) -> Any:
        if args:
            raise TypeError(f"{kind} can only accept keyword arguments")
        # These import mxnet.io, which is not complete when this module is loaded.
        from . import record_iterators, table_iterators

        if "Record" in kind:
            return record_iterators.create(create, options)
        read = {"CSVIter": table_iterators.csv, "LibSVMIter": table_iterators.libsvm}.get(kind)
        files = (str(options.get(name)) for name in _TABLE_FILES)
        if read and all(name == "stdin" or locations.is_local(name) for name in files):
            return read(options)
        return create(**options)

    return creator
