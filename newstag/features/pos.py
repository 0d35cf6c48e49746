"""NLTK's averaged perceptron, compiled into arrays that tag a batch one position at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from newstag.features.sequences import ranges

_START, _END = ("-START-", "-START2-"), ("-END-", "-END2-")
_WORD, _WORD_SUFFIX, _SUFFIX, _INITIAL, _KNOWN_TAG = range(5)
# NLTK's features that do not depend on earlier tags: which neighbour, and what of it.
_TEMPLATES = {
    "i suffix": (0, _SUFFIX),
    "i pref1": (0, _INITIAL),
    "i word": (0, _WORD),
    "i-1 word": (-1, _WORD),
    "i-1 suffix": (-1, _WORD_SUFFIX),
    "i-2 word": (-2, _WORD),
    "i+1 word": (1, _WORD),
    "i+1 suffix": (1, _WORD_SUFFIX),
    "i+2 word": (2, _WORD),
}
_TAG_AND_WORD = "i-1 tag+i word"
_WEIGHT_UNIT = 1000  # NLTK rounds weights to three decimals, so integers hold them exactly.


def _normalize(token: str) -> str:
    if "-" in token and token[0] != "-":
        return "!HYPHEN"
    if token[0].isdigit():
        return "!YEAR" if len(token) == 4 and token.isdigit() else "!DIGITS"
    return token.lower()


def _pack(strings: Any) -> np.ndarray:
    return np.frombuffer("\n".join(strings).encode(), np.uint8)


def _unpack(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")


def compile_perceptron(
    weights: Mapping[str, Mapping[str, float]], tagdict: Mapping[str, str], classes: set[str]
) -> dict[str, np.ndarray]:
    """The arrays that `PosTagger` reads. Row 0 and string 0 stand for an unseen feature."""
    tags = sorted(classes, reverse=True)  # argmax takes the first of a tie, NLTK the last.
    history = [*tags, *_START]
    rows = {feature: row for row, feature in enumerate(weights, 1)}
    strings = {"": 0}
    lookups = []
    for slot, name in enumerate([*_TEMPLATES, *(f"{_TAG_AND_WORD} {tag}" for tag in history)]):
        for feature, row in rows.items():
            if feature.startswith(f"{name} "):
                string = strings.setdefault(feature[len(name) + 1 :], len(strings))
                lookups.append((slot, string, row))

    def rows_after(last: str, before: str) -> list[int]:
        names = ("bias", f"i-1 tag {last}", f"i-2 tag {before}", f"i tag+i-2 tag {last} {before}")
        return [rows.get(name, 0) for name in names]

    entries = [
        (rows[feature], tags.index(tag), round(weight * _WEIGHT_UNIT))
        for feature, by_tag in weights.items()
        for tag, weight in by_tag.items()
    ]
    return {
        "tags": _pack(tags),
        "strings": _pack(strings),
        "known_words": _pack(tagdict),
        "known_tags": np.array([tags.index(tag) for tag in tagdict.values()], np.int8),
        "lookups": np.array(lookups, np.int32).T.copy(),
        "history": np.array([[rows_after(a, b) for b in history] for a in history], np.int32),
        "entries": np.array(entries, np.int32).T.copy(),
    }


class PosTagger:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.tags = _unpack(arrays["tags"])
        strings = _unpack(arrays["strings"])
        self._strings = dict(zip(strings, range(len(strings)), strict=True))
        self._known = dict(
            zip(_unpack(arrays["known_words"]), arrays["known_tags"].tolist(), strict=True)
        )
        slot, string, row = arrays["lookups"]
        self._rows = np.zeros((len(_TEMPLATES) + len(self.tags) + 2, len(strings)), np.int32)
        self._rows[slot, string] = row
        history = arrays["history"]
        row, tag, weight = arrays["entries"]
        size = max(row.max(), history.max(), self._rows.max()) + 1
        self._weights = np.zeros((size, len(self.tags)), np.int32)
        self._weights[row, tag] = weight
        self._history = self._weights[history].sum(2, dtype=np.int32)
        # NLTK's first token has -START- as its last tag but -START2- as its last word.
        self._margin = np.array([self._describe(word, word) for word in (*_START, *_END)], np.int32)
        self._margin[:, _KNOWN_TAG] = [len(self.tags) + 1, len(self.tags), 0, 0]

    def describe(self, token: str) -> tuple[int, ...]:
        """All that `tag` needs to know of a token, as integers that a caller can cache."""
        return self._describe(token, _normalize(token))

    def _describe(self, token: str, word: str) -> tuple[int, ...]:
        find = self._strings.get
        known = self._known.get(token, -1)
        return find(word, 0), find(word[-3:], 0), find(token[-3:], 0), find(token[0], 0), known

    def tag(self, described: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Indices into `tags` for sequences laid end to end, a row of `describe` a token."""
        starts = np.cumsum(lengths + 4) - lengths - 2
        slots = ranges(starts, lengths)
        line = np.empty((5, len(described) + 4 * len(lengths)), np.int32)
        line[:, slots] = described.T
        margins = (starts - 2, starts - 1, starts + lengths, starts + lengths + 1)
        for margin, at in zip(self._margin, margins, strict=True):
            line[:, at] = margin[:, None]
        tags = line[_KNOWN_TAG]

        # A token waits only for unknown tags among the two before it. Ranking it within its run
        # of such tokens takes far fewer steps than its position in the sequence would.
        unknown = np.flatnonzero(tags < 0)
        run_starts = np.flatnonzero(np.diff(unknown, prepend=-3) > 2)
        rank = ranges(np.zeros_like(run_starts), np.diff(run_starts, append=len(unknown)))
        unknown = unknown[np.argsort(rank.astype(np.int16), kind="stable")]
        feature_rows = np.array(
            [
                self._rows[slot].take(line[column].take(unknown + offset))
                for slot, (offset, column) in enumerate(_TEMPLATES.values())
            ]
        )
        after_tag = self._rows[len(_TEMPLATES) :]
        done = 0
        for count in np.bincount(rank).tolist():
            at = unknown[done : done + count]
            last = tags.take(at - 1)
            scores = self._history[last, tags.take(at - 2)]
            scores += self._weights.take(after_tag[last, line[_WORD].take(at)], axis=0)
            for rows in feature_rows[:, done : done + count]:
                scores += self._weights.take(rows, axis=0)
            tags[at] = scores.argmax(1)
            done += count
        return tags[slots]
