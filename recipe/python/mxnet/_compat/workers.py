"""How DataLoader starts its worker processes."""

import multiprocessing
import sys
from multiprocessing.context import BaseContext


def worker_context() -> BaseContext:
    """Give the context that Python used by default up to 3.13, or the one the program chose.

    Python 3.14 made "forkserver" the default on Linux, which runs the main script again and
    needs a dataset that pickles. Any library that makes a lock fixes that default as if it had
    been chosen, so there "forkserver" cannot be taken for a choice.
    """
    method = multiprocessing.get_start_method(allow_none=True)
    if sys.platform == "linux" and sys.version_info >= (3, 14) and method in (None, "forkserver"):
        method = "fork"
    return multiprocessing.get_context(method or multiprocessing.get_all_start_methods()[0])
