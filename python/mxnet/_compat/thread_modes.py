"""New threads start in the mode that the main thread chose with `npx.set_np()`."""

import sys
import threading
from collections.abc import Callable
from typing import Any


class _Starter:
    """Python's only hook for a new thread is its profile function. This one runs once."""

    def __init__(self, enter: Callable[[], Any], other: Any) -> None:
        self.enter, self.other = enter, other

    def __call__(self, *event: Any) -> None:
        sys.setprofile(self.other)
        self.enter()
        if self.other:
            self.other(*event)


def start_threads_with(enter: Callable[[], Any] | None) -> None:
    if threading.current_thread() is threading.main_thread():
        hook = threading.getprofile()
        other = hook.other if isinstance(hook, _Starter) else hook
        threading.setprofile(_Starter(enter, other) if enter else other)
