"""How DataLoader starts its worker processes, and seeds each batch in them."""

import hashlib
import itertools
import multiprocessing
import pickle
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.context import BaseContext
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

# The last seed given to MXNet, and a count of the passes since.
_seeded: tuple[int, Iterator[int]] | None = None
_passes_by_sampler: WeakKeyDictionary[Any, Iterator[int]] = WeakKeyDictionary()
_other_passes = itertools.count()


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


def note_seed(seed: int) -> None:
    global _seeded
    _seeded = (seed, itertools.count())


class PassSeeds:
    """Seeds for one pass over a data set. Making them draws nothing from any generator."""

    def __init__(self, sampler: Any) -> None:
        if _seeded:
            seed, passes = _seeded
            sources: list[object] = [(seed, next(passes))] * 3
        else:
            # Counted for each sampler, so that a new loader repeats a run after the same seed.
            count = _count_pass(sampler)
            numpy_state = (np.random.get_state(legacy=False), count)
            sources = [numpy_state, numpy_state, (random.getstate(), count)]
        self._keys = [hashlib.sha256(pickle.dumps(source)).digest() for source in sources]

    def attach(self, number: int, samples: Any) -> Any:
        digests = (
            hashlib.sha256(b"%d %d %b" % (number, generator, key)).digest()
            for generator, key in enumerate(self._keys)
        )
        return _SeededBatch(tuple(digests), samples)


def _count_pass(sampler: Any) -> int:
    try:
        return next(_passes_by_sampler.setdefault(sampler, itertools.count()))
    except TypeError:  # a plain list of batches
        return next(_other_passes)


@dataclass(frozen=True)
class _SeededBatch:
    """Arrives in a worker as the plain samples, so that any worker function gets the seeds."""

    seeds: tuple[bytes, ...]
    samples: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _seed_and_return, (self.samples, *self.seeds)


def _seed_and_return(samples: Any, for_mxnet: bytes, for_numpy: bytes, for_python: bytes) -> Any:
    from mxnet.context import cpu
    from mxnet.random import seed

    # Only the CPU's: a forked process must not touch its parent's GPUs.
    seed(int.from_bytes(for_mxnet[:4], "little") >> 1, cpu())
    np.random.seed(np.frombuffer(for_numpy, np.uint32))
    random.seed(for_python)
    return samples
