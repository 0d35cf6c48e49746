"""Hashed words and word pairs, and a linear layer over them with no Python loop over tokens."""

from pathlib import Path
from typing import Any

import numpy as np

from newstag.features.hashing import bucket, mix
from newstag.features.sequences import ranges
from newstag.features.stories import Stories

_TABLE, _SCALE = "table.npy", "scale.npy"
_KINDS = 2
_ROWS_TO_DROP_SINGLES = 3_000
_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)
_RUN = 256 // _KINDS  # This many words' bytes add up without overflowing 16 bits.


def _buckets(stories: Stories, bits: int, max_words: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The row of each word and of the pair that it starts, and where each part's words begin."""
    keys, bounds, counts = stories.words.keys, stories.words.bounds, stories.words.counts
    if counts.max() > max_words:
        counts = np.minimum(counts, max_words)
        keys, bounds = keys[ranges(bounds[:-1], counts)], np.r_[0, np.cumsum(counts)]
    words = mix(keys)
    following = np.roll(keys, -1)
    following[bounds[1:][counts > 0] - 1] = 0
    pairs = mix((words >> np.uint64(17)) ^ following)
    return [bucket(words, bits), bucket(pairs, bits)], bounds


def _weight_of_part(bounds: np.ndarray) -> np.ndarray:
    """A long part must not outvote a short one."""
    return (np.diff(bounds) + 1.0) ** -0.5


class NgramMatrix:
    """For training: a sparse row a story, over the n-grams that occur, weighted by their rarity.

    An n-gram has three columns: in the lead, in the rest, and in either.
    """

    def __init__(self, stories: Stories, bits: int, max_words: int) -> None:
        from scipy import sparse

        kinds, bounds = _buckets(stories, bits, max_words)
        values = np.repeat(_weight_of_part(bounds).astype(np.float32), np.diff(bounds) * _KINDS)
        layout = values, np.stack(kinds, 1).ravel().astype(np.int32), bounds * _KINDS
        parts = sparse.csr_matrix(layout, shape=(2 * len(stories), 1 << bits))
        leads, rests = parts[: len(stories)], parts[len(stories) :]
        matrix = sparse.hstack([leads, rests, leads + rests], format="csr")
        matrix.sum_duplicates()
        uses = matrix.getnnz(0)
        worthwhile = uses > (len(stories) > _ROWS_TO_DROP_SINGLES)
        # Where an n-gram occurs in one part only, that part's column repeats the third.
        worthwhile[: 2 << bits] &= uses[: 2 << bits] != np.tile(uses[2 << bits :], 2)
        self._width, self._used = len(uses), np.flatnonzero(worthwhile)
        rarity = np.log1p(len(stories) / uses[self._used]) / np.log1p(len(stories))
        self._rarity = rarity.astype(np.float32)
        self.rows: Any = matrix[:, self._used] @ sparse.diags(self._rarity)

    def save(self, folder: Path, fitted: np.ndarray, biases: np.ndarray) -> None:
        """A byte a weight, eight classes to a 64-bit word: one memory access scores an n-gram."""
        weights = np.zeros((self._width, len(biases)), np.float32)
        weights[self._used] = fitted * self._rarity[:, None]
        lead, rest, either = np.split(weights, 3)
        weights = np.vstack([lead + either, rest + either])
        step = max(np.abs(weights).max(), 1e-9) / 127
        table = np.pad(np.round(weights / step) + 128, ((0, 0), (0, -len(biases) % 8)))
        np.save(folder / _TABLE, table.astype(np.uint8).view("<u8").T.copy())
        np.save(folder / _SCALE, np.r_[step, biases])


class NgramTable:
    def __init__(self, folder: Path, max_words: int) -> None:
        self._table, self._max_words = np.load(folder / _TABLE), max_words
        scale = np.load(folder / _SCALE)
        self._step, self._biases = scale[0], scale[1:]

    def logits(self, stories: Stories) -> np.ndarray:
        rows_a_part = self._table.shape[1] // 2
        kinds, bounds = _buckets(stories, rows_a_part.bit_length() - 1, self._max_words)
        for rows in kinds:
            rows[bounds[len(stories)] :] += rows_a_part
        sums = np.hstack(
            [_add_bytes([t.take(rows) for rows in kinds], bounds) for t in self._table]
        )
        centred = sums[:, : len(self._biases)] - 128 * _KINDS * np.diff(bounds)[:, None]
        by_part = centred * (self._step * _weight_of_part(bounds))[:, None]
        return by_part[: len(stories)] + by_part[len(stories) :] + self._biases


def _add_bytes(kinds: list[np.ndarray], bounds: np.ndarray) -> np.ndarray:
    """For each part, the sum of each of the eight bytes of its 64-bit words.

    Alternate bytes are masked out, which leaves the others room to add up in 16-bit lanes.
    """
    total = bounds[-1]
    starts = np.union1d(bounds[bounds < total], np.arange(0, total, _RUN))
    running = np.zeros((len(starts) + 1, 8), np.int64)
    for odd in (0, 1):
        lanes = sum((words >> np.uint64(8 * odd)) & _EVEN_BYTES for words in kinds)
        running[1:, odd::2] = np.add.reduceat(lanes, starts).view("<u2").reshape(-1, 4)
    return np.diff(running.cumsum(0)[np.searchsorted(starts, bounds)], axis=0)
