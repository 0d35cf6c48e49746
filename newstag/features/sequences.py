"""Sequences of different lengths, stored flat and padded a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """range(start, start + count) for every pair, joined."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


@dataclass
class Sequences:
    columns: tuple[np.ndarray, ...]  # Parallel arrays with one entry a token.
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Sequences":
        flat = np.fromiter(chain.from_iterable(rows), np.int64)
        return cls((flat,), np.fromiter(map(len, rows), np.int64))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def padded(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each column as (rows, steps, ...), then the lengths. Networks mask what lies beyond."""
        lengths = self.lengths[rows]
        steps = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        at = self.starts[rows, None] + steps
        return (*(column.take(at, axis=0) for column in self.columns), lengths)

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """Rows of like length, so that little is padded."""
        order = np.argsort(self.lengths, kind="stable")
        return (order[at : at + size] for at in range(0, len(order), size))
