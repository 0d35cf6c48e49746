"""A batch of cleaned stories: what every model is given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from operator import not_

import numpy as np

from newstag.features.cleaning import clean_all
from newstag.features.hashing import HashedWords, hash_words


@dataclass
class Stories:
    """A story's lead is its headline, or its synopsis if that is all it has.

    So a model cannot take a missing headline, which is a habit of the source, for a label.
    """

    leads: list[str]
    rests: list[str]

    @classmethod
    def clean(cls, headlines: list[str], synopses: list[str] | None = None) -> "Stories":
        return cls.of(clean_all(headlines), clean_all(synopses or [""] * len(headlines)))

    @classmethod
    def of(cls, headlines: list[str], synopses: list[str]) -> "Stories":
        """From parts that are already clean."""
        leads, rests = list(headlines), list(synopses)
        for row in compress(count(), map(not_, headlines)):
            leads[row], rests[row] = rests[row], ""
        return cls(leads, rests)

    def __len__(self) -> int:
        return len(self.leads)

    def __add__(self, other: "Stories") -> "Stories":
        return Stories(self.leads + other.leads, self.rests + other.rests)

    def take(self, rows: Iterable[int]) -> "Stories":
        rows = rows.tolist() if isinstance(rows, np.ndarray) else list(rows)
        return Stories([self.leads[row] for row in rows], [self.rests[row] for row in rows])

    def batches(self, size: int) -> Iterator["Stories"]:
        for at in range(0, len(self), size):
            yield Stories(self.leads[at : at + size], self.rests[at : at + size])

    def pairs(self) -> Iterable[tuple[str, str]]:
        return zip(self.leads, self.rests, strict=True)

    def texts(self) -> list[str]:
        """Each story as running text."""
        return [
            f"{lead}{'' if lead[-1] in '.?!' else '.'} {rest}" if rest else lead
            for lead, rest in self.pairs()
        ]

    def empty_rows(self) -> list[int]:
        """The stories without a single word."""
        counts = self.words.counts
        return np.flatnonzero(counts[: len(self)] + counts[len(self) :] == 0).tolist()

    @cached_property
    def words(self) -> HashedWords:
        """The words of all leads, then of all rests."""
        return hash_words(self.leads + self.rests)
