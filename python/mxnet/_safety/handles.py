"""Freeing engine objects so that a later use is an exception, not a crash."""

import ctypes
from collections.abc import Callable
from typing import Any, NoReturn


class FreedHandle:
    """Takes the place of a freed or missing handle. ctypes refuses to pass it to the engine."""

    @property
    def _as_parameter_(self) -> NoReturn:
        raise ReferenceError("this MXNet object has already been freed, or was made from None")

    value = _as_parameter_


class OwnHandle(ctypes.c_void_p):
    """The handle of an array with new memory. Two of these never overlap; any other may."""


class _BorrowedHandle(ctypes.c_void_p):
    owner: object


FREED = FreedHandle()


def release(owner: Any, free: Callable[[Any], int]) -> int:
    """Free `owner.handle` at most once, and return the engine's status.

    Finalized objects stay reachable: from other finalizers, `gc.garbage` and debuggers.
    """
    handle = getattr(owner, "handle", FREED)
    if handle is FREED:
        return 0
    owner.handle = FREED
    return 0 if type(handle) is _BorrowedHandle else free(handle)


def shallow_copy(self: Any) -> Any:
    """Serve as `__copy__`: share the handle, and keep the object that will free it alive."""
    twin = object.__new__(type(self))
    for name in (*getattr(self, "__slots__", ()), *getattr(self, "__dict__", ())):
        setattr(twin, name, getattr(self, name))
    twin.handle = _BorrowedHandle(self.handle.value)
    twin.handle.owner = self
    return twin
