"""What RNN-Plus reads of each token: its term, and its "word context" (Hui 2020, section 4.4)."""

import re
import threading
from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from newstag.features.pos import PosTagger
from newstag.features.sequences import Sequences, ranges
from newstag.features.stories import Stories
from newstag.features.tokens import Sum, chunks, split_affixes, split_chunk

# Every vocabulary starts with these. Words are in lower case, so none collides.
SPECIAL_TERMS = ("UNK", "ILGTE", "MONEY", "NUMBER", "DATE", "BREAK")
UNK, ILGTE, MONEY, NUMBER, DATE, BREAK = range(len(SPECIAL_TERMS))
BREAK_TOKEN = "¶"  # Between the headline and the synopsis.
FLAGS = ("capitalized", "english", "domain")

_DATE = re.compile(r"(?:19|20)\d\d|\d{1,4}[/.]\d{1,2}[/.]\d{2,4}|[0-3]?\d(?:st|nd|rd|th)")
_NUMBER = re.compile(r"\d[\d.,:/]*(?:[kmbx]|bn|mn)?")
_DOMAIN = re.compile(r"\.(?:com|ai)\b")
_PLAIN_PUNCTUATION = str.maketrans("’‘“”—–‐‑", "''\"\"----")
_COLUMNS = 1 + len(FLAGS) + 5  # The term, the flags, and what the POS tagger needs.
_MAX_CACHED_CHARACTERS = 1_000_000


def word_of(token: str) -> str:
    """A token as a vocabulary spells it."""
    word = token.lower()
    return word if word.isascii() else word.translate(_PLAIN_PUNCTUATION)


def for_pos_tagger(token: str) -> str:
    """The perceptron has seen neither a sum as one token, nor our break, nor curly quotes."""
    if isinstance(token, Sum):
        return "100"
    return "." if token == BREAK_TOKEN else token.translate(_PLAIN_PUNCTUATION)


def count_words(stories: Stories, steps: int) -> Counter[str]:
    """The words that a vocabulary could hold, before any affix is split off."""
    texts = stories.leads + stories.rests
    counts: Counter[str] = Counter()
    for chunk, uses in Counter(chain.from_iterable(chunks(t, steps) for t in texts)).items():
        for token in [] if isinstance(chunk, Sum) else split_chunk(chunk):
            if not token[0].isdigit():
                counts[word_of(token)] += uses
    return counts


@dataclass
class Features:
    """Columns: term ids, POS tag ids, flags."""

    sequences: Sequences
    _token_ids: np.ndarray
    _tokens: list[str]

    def tokens(self) -> list[list[str]]:
        flat = [self._tokens[index] for index in self._token_ids.tolist()]
        return list(self.per_story(flat))

    def spelled(self) -> Sequences:
        """With a fourth column: each token's first and last bytes, which are 0 beyond its end."""
        distinct, inverse = np.unique(self._token_ids, return_inverse=True)
        tokens = [self._tokens[index].encode() for index in distinct.tolist()]
        ends = [token[:8] + token[-4:] if len(token) > 12 else token for token in tokens]
        letters = np.array(ends, "S12").view(np.uint8).reshape(-1, 12)[inverse]
        return Sequences((*self.sequences.columns, letters), self.sequences.lengths)

    def per_story(self, flat: list[Any]) -> Iterator[list[Any]]:
        spans = zip(self.sequences.starts.tolist(), self.sequences.lengths.tolist(), strict=True)
        return (flat[start : start + length] for start, length in spans)


class _ChunkCache(dict[str, int]):
    """Analyses each distinct chunk once. Maps it to its first token's row and its token count."""

    def __init__(self, split: Callable[[str], list[str]], row: Callable[[str], Any]) -> None:
        self._split, self._row = split, row
        self.tokens: list[str] = []
        self.rows = array("i")
        self.characters = 0

    def __missing__(self, chunk: str) -> int:
        tokens = self._split(chunk)
        self[chunk] = entry = len(self.tokens) << 16 | len(tokens)
        self.tokens += tokens
        for token in tokens:
            self.rows.extend(self._row(token))
        self.characters += len(chunk)
        return entry


class Featurizer:
    def __init__(
        self, vocabulary: list[str], lexicon: Container[str], pos: PosTagger, steps: int
    ) -> None:
        self.vocabulary, self.pos, self._lexicon, self._steps = vocabulary, pos, lexicon, steps
        self._terms = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
        self._cache = _ChunkCache(self._split, self._row)
        self._lock = threading.Lock()

    def __call__(self, stories: Stories) -> Features:
        by_story = [
            chunks(lead, self._steps) + [BREAK_TOKEN, *chunks(rest, self._steps)]
            if rest
            else chunks(lead, self._steps) or [BREAK_TOKEN]
            for lead, rest in stories.pairs()
        ]
        with self._lock:
            if self._cache.characters > _MAX_CACHED_CHARACTERS:
                self._cache = _ChunkCache(self._split, self._row)
            cache = self._cache
            entries = np.fromiter(map(cache.__getitem__, chain.from_iterable(by_story)), np.int64)
            counts = entries & 0xFFFF
            token_ends = np.cumsum(counts)[np.cumsum(list(map(len, by_story)), dtype=int) - 1]
            full_lengths = np.diff(token_ends, prepend=0)
            lengths = np.minimum(full_lengths, self._steps)
            ids = ranges(entries >> 16, counts)[ranges(token_ends - full_lengths, lengths)]
            rows = np.frombuffer(cache.rows, np.int32).reshape(-1, _COLUMNS).take(ids, axis=0)
        terms, flags = rows[:, 0].astype(np.int64), rows[:, 1 : 1 + len(FLAGS)].astype(np.float32)
        tags = self.pos.tag(rows[:, 1 + len(FLAGS) :], lengths).astype(np.int64)
        return Features(Sequences((terms, tags, flags), lengths), ids, cache.tokens)

    def describe(self, stories: Stories) -> list[dict[str, list[Any]]]:
        """The features of each story by name, as `newstag featurize` writes them."""
        features = self(stories)
        terms, tags, flags = features.sequences.columns
        flat = {
            "terms": [self.vocabulary[term] for term in terms.tolist()],
            "pos": [self.pos.tags[tag] for tag in tags.tolist()],
            **dict(zip(FLAGS, flags.T.astype(bool).tolist(), strict=True)),
        }
        tokens = [list(map(str, story)) for story in features.tokens()]
        columns = zip(tokens, *map(features.per_story, flat.values()), strict=True)
        return [dict(zip(("tokens", *flat), story, strict=True)) for story in columns]

    def _split(self, chunk: str) -> list[str]:
        return [
            part
            for token in split_chunk(chunk)
            for part in split_affixes(token, self._terms, self._lexicon)
        ]

    def _row(self, token: str) -> tuple[int, ...]:
        word = word_of(token)
        english = word in self._lexicon
        capitalized = token[0].isupper() and not isinstance(token, Sum)
        domain = "." in word and bool(_DOMAIN.search(word))
        term = self._term(token, word, english)
        return term, capitalized, english, domain, *self.pos.describe(for_pos_tagger(token))

    def _term(self, token: str, word: str, english: bool) -> int:
        if isinstance(token, Sum):
            return MONEY
        if token == BREAK_TOKEN:
            return BREAK
        if word[0].isdigit():
            if _DATE.fullmatch(word):
                return DATE
            if _NUMBER.fullmatch(word):
                return NUMBER
        return self._terms.get(word, UNK if english else ILGTE)
