"""Hashed words and word pairs, and a linear layer over them with no Python loop over tokens."""

from pathlib import Path
from typing import Any

import numpy as np

from newstag.features.hashing import bucket, mix, sum_between
from newstag.features.sequences import ranges
from newstag.features.stories import Stories

_TABLE, _SCALE = "table.npy", "scale.npy"
_KINDS = 2
_ROWS_TO_DROP_SINGLES = 3_000
_MOST_WEIGHTS = 10_000_000  # The optimiser keeps some 25 copies of them.
_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)
MOST_WORDS = 256 // _KINDS  # This many words' bytes add up without overflowing 16 bits.


def _buckets(stories: Stories, bits: int, max_words: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The row of each word and of the pair that it starts, and where each part's words begin."""
    keys, bounds, counts = stories.words.keys, stories.words.bounds, stories.words.counts
    if len(long := np.flatnonzero(counts > max_words)):
        keys = np.delete(keys, ranges(bounds[long] + max_words, counts[long] - max_words))
        counts = np.minimum(counts, max_words)
        bounds = np.r_[0, np.cumsum(counts)]
    words = mix(keys)
    pairs = words >> np.uint64(17)
    last = bounds[1:][counts > 0] - 1
    alone = pairs[last]  # A part's last word pairs with nothing.
    pairs[:-1] ^= keys[1:]
    pairs[last] = alone
    return [bucket(words, bits), bucket(mix(pairs), bits)], bounds


def _weight_of_part(bounds: np.ndarray) -> np.ndarray:
    """A long part must not outvote a short one."""
    return (np.diff(bounds) + 1.0) ** -0.5


class NgramMatrix:
    """For training: a sparse row a story, over the n-grams that occur, weighted by their rarity.

    An n-gram has three columns: in the lead, in the rest, and in either. One that occurs in a
    single story is also weighted by `singles`.
    """

    def __init__(
        self, stories: Stories, bits: int, max_words: int, classes: int, singles: float = 1.0
    ) -> None:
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
        commonest = np.argsort(-uses * worthwhile, kind="stable")[: _MOST_WEIGHTS // classes]
        self._width, self._used = len(uses), np.sort(commonest[worthwhile[commonest]])
        rarity = np.log1p(len(stories) / uses[self._used]) / np.log1p(len(stories))
        rarity[uses[self._used] == 1] *= singles
        self._rarity = rarity.astype(np.float32)
        self.rows: Any = matrix[:, self._used] @ sparse.diags(self._rarity)

    def save(self, folder: Path, fitted: np.ndarray, biases: np.ndarray) -> None:
        """A byte a weight, eight classes to a 64-bit word: one memory access scores an n-gram."""
        from scipy import sparse

        # The third block of columns folds into both of the others.
        size, columns = self._width // 3, np.arange(len(self._used))
        spread = sparse.csr_matrix(
            (self._rarity, (self._used, columns)), (self._width, len(columns))
        )
        spread = spread[: 2 * size] + sparse.vstack([spread[2 * size :]] * 2)
        fitted = np.pad(fitted, ((0, 0), (0, -len(biases) % 8)))
        eights = np.split(fitted, fitted.shape[1] // 8, axis=1)
        step = max(1e-9, *(np.abs(spread @ each).max() / 127 for each in eights))
        table = [
            np.round(spread @ each / step + 128).astype(np.uint8).view("<u8")[:, 0]
            for each in eights
        ]
        np.save(folder / _TABLE, np.array(table))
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
    words, pairs = kinds
    sums = np.empty((len(bounds) - 1, 8), np.int32)
    for odd in (0, 1):
        lanes = words & _EVEN_BYTES
        lanes += pairs & _EVEN_BYTES
        sums[:, odd::2] = sum_between(lanes.view(np.int64), bounds).view("<u2").reshape(-1, 4)
        if not odd:
            words >>= np.uint64(8)
            pairs >>= np.uint64(8)
    return sums
