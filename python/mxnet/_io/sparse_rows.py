"""Labelled rows in compressed sparse form, which can be cut and joined like an array's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SparseRows:
    labels: np.ndarray
    starts: np.ndarray  # of each row in the two below, and the end of the last
    indices: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "SparseRows":
        begin, end, _ = rows.indices(len(self))
        starts = self.starts[begin : end + 1]
        entries = slice(starts[0], starts[-1])
        return SparseRows(
            self.labels[rows], starts - starts[0], self.indices[entries], self.values[entries]
        )

    @staticmethod
    def joined(parts: Sequence["SparseRows"]) -> "SparseRows":
        return SparseRows(
            np.concatenate([part.labels for part in parts]),
            starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
        )


def starts_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)], dtype=np.int64)
