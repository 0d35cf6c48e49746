"""The words that a model knows, and the GloVe vectors that they start from."""

import gzip
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from newstag import shipped
from newstag.architectures.english import read_words
from newstag.architectures.runtime import NETWORK
from newstag.errors import InputError
from newstag.features.featurizer import SPECIAL_TERMS

VOCABULARY = "vocabulary.txt.gz"
UNKNOWN_RANGE = 0.25  # Kim (2014): about the spread of the pre-trained vectors.


@dataclass
class WordVectors:
    words: list[str]  # Commonest first.
    vectors: np.ndarray

    @classmethod
    def load(cls, path: Path | None) -> "WordVectors":
        """From a GloVe text file, or else the embeddings of the shipped RNN-Plus."""
        if path is None:
            from newstag.networks.export import read_word_vectors

            folder, skip = shipped.MODELS / "rnn-plus", len(SPECIAL_TERMS)
            return cls(
                read_words(folder / VOCABULARY)[skip:], read_word_vectors(folder / NETWORK)[skip:]
            )
        try:
            with (gzip.open if path.suffix == ".gz" else open)(
                path, "rt", encoding="utf-8-sig"
            ) as file:
                rows = [line.rstrip().split(" ", 1) for line in file if line.count(" ") > 1]
            vectors = np.loadtxt([numbers for _, numbers in rows] or ["?"], np.float32, ndmin=2)
        except (ValueError, EOFError, gzip.BadGzipFile):
            raise InputError(
                f"{path} does not hold word vectors. --vectors takes GloVe's text format: "
                "a word and its numbers on each line."
            ) from None
        return cls([word for word, _ in rows], vectors)

    def covering(
        self, counts: Counter[str], common: int, min_count: int, new_count: int, seed: int
    ) -> "WordVectors":
        """The `common` commonest words, and those that the data uses `min_count` times.

        A word without a vector needs `new_count` uses, and gets a random one.
        """
        index: dict[str, int] = {}
        for row, word in enumerate(self.words):
            if row < common or counts[word.lower()] >= min_count:
                index.setdefault(word.lower(), row)
        new = [word for word, n in counts.most_common() if n >= new_count and word not in index]
        known = WordVectors(list(index), self.vectors[list(index.values())])
        return known + self.random(new, seed)

    def random(self, words: list[str], seed: int) -> "WordVectors":
        shape = len(words), self.vectors.shape[1]
        vectors = np.random.default_rng(seed).uniform(-UNKNOWN_RANGE, UNKNOWN_RANGE, shape)
        return WordVectors(words, vectors.astype(np.float32))

    def __add__(self, other: "WordVectors") -> "WordVectors":
        return WordVectors(self.words + other.words, np.vstack([self.vectors, other.vectors]))
