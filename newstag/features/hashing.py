"""The words of a whole batch as 64-bit keys, with no Python loop over tokens."""

from dataclasses import dataclass

import numpy as np

_SEPARATOR = 0xFF  # Never occurs in UTF-8.
_SPACE, _DOLLAR = b" $"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def _fold(byte: int) -> int:
    """Letters to lower case, digits to 0, punctuation to a space."""
    character = bytes([byte])
    if character.isdigit():
        return ord("0")
    kept = character.isalpha() or character in b"$%?" or 0x80 <= byte < _SEPARATOR
    return character.lower()[0] if kept else _SPACE


_FOLDED = bytes(map(_fold, range(256)))


@dataclass
class HashedWords:
    """A word's key is its first eight bytes, which also serves as a rough stem."""

    keys: np.ndarray
    bounds: np.ndarray  # Text i owns keys[bounds[i]:bounds[i + 1]].
    non_latin: np.ndarray  # Letters of other scripts in each text.

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.bounds)


def hash_words(texts: list[str]) -> HashedWords:
    data = bytearray(b"\xff").join([b"", *map(str.encode, texts), b" " * 8])
    raw = np.frombuffer(data, np.uint8)
    folded = np.frombuffer(data.translate(_FOLDED), np.uint8)

    leads = np.flatnonzero(raw >= 0xC2)
    lead, second = raw[leads], raw[leads + 1]
    separators = leads[lead == _SEPARATOR]
    # These lead bytes start punctuation, symbols and emoji rather than letters.
    for byte, width in ((0xC2, 2), (0xE2, 3), (0xEF, 3), (0xF0, 4)):
        folded[leads[lead == byte, None] + np.arange(width)] = _SPACE
    pound_or_yen = (lead == 0xC2) & ((second == 0xA3) | (second == 0xA5))
    folded[leads[pound_or_yen] + 1] = _DOLLAR
    folded[leads[(lead == 0xE2) & (second == 0x82)] + 2] = _DOLLAR
    # Greek and beyond, except symbols (E2) and Vietnamese and other accented Latin (E1 B8-BB).
    other_script = (lead >= 0xCE) & (lead < 0xEF) & (lead != 0xE2)
    other_script &= (lead != 0xE1) | (second < 0xB8)

    in_word = folded != _SPACE
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    before, last = edges[::2], edges[1::2]
    windows = np.ndarray(len(folded) - 8, "<u8", folded.data, offset=1, strides=(1,))
    keys = windows[before]
    keys &= _FIRST_BYTES.take(last - before, mode="clip")
    return HashedWords(
        keys,
        np.searchsorted(before, separators),
        np.diff(np.searchsorted(leads[other_script], separators)),
    )


def mix(keys: np.ndarray) -> np.ndarray:
    """Multiplicative hashing: the high bits of the result depend on the whole key."""
    return keys * _MULTIPLIER


def bucket(mixed: np.ndarray, bits: int) -> np.ndarray:
    return (mixed >> np.uint64(64 - bits)).view(np.int64)


def sum_between(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The sum of each run values[bounds[i]:bounds[i + 1]]; an empty run gives 0."""
    filled = np.flatnonzero(np.diff(bounds))
    sums = np.zeros(len(bounds) - 1, np.int64)
    if len(filled):
        sums[filled] = np.add.reduceat(values, bounds[filled], dtype=np.int64)
    return sums
