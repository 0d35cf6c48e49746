"""`--explain` for any architecture: leave each word out, and see how far the odds fall."""

import string
from typing import Any

import numpy as np

from newstag.architectures.base import Model, in_batches
from newstag.features.stories import Stories
from newstag.features.tokens import chunks

_WORDS_READ = 64  # Of the lead, and of the rest.
_WORDS_SHOWN = 5
_PUNCTUATION = string.punctuation.replace("$", "").replace("%", "") + "‘’“”–—…"
# As evidence, these would tell a reader nothing.
_FUNCTION_WORDS = frozenset(
    """a an and are as at be been but by for from had has have he her his in is it its of on or our
    said she than that the their they this to was we were which who will with""".split()  # noqa: SIM905
)


class Words:
    """A story's distinct content words. A sum of money counts as one."""

    def __init__(self, lead: str, rest: str) -> None:
        self._parts = [
            [(chunk.strip(_PUNCTUATION).lower(), chunk) for chunk in chunks(part, _WORDS_READ)]
            for part in (lead, rest)
        ]
        self.written: dict[str, str] = {}
        for word, chunk in self._parts[0] + self._parts[1]:
            if word and word not in _FUNCTION_WORDS:
                self.written.setdefault(word, chunk.strip(_PUNCTUATION))

    def without(self, *words: str) -> list[str]:
        """The lead and the rest, with every use of those words left out."""
        return [
            " ".join(chunk for word, chunk in part if word not in words) for part in self._parts
        ]


def find_evidence(
    model: Model, stories: Stories, labels: np.ndarray, deciders: np.ndarray
) -> list[list[dict[str, Any]]]:
    """For each story, the words whose loss lowers the log-odds of its label most.

    A cascade answers with the stage that decided, whatever the shortened story would need.
    """
    found: list[list[dict[str, Any]]] = [[] for _ in labels]
    for decider, probabilities in enumerate(model.deciders):
        rows = np.flatnonzero(deciders == decider)
        if not len(rows):
            continue
        by_story = [Words(*pair) for pair in stories.take(rows).pairs()]
        variants = [words.without(word) for words in by_story for word in ("\0", *words.written)]
        shortened = Stories.of([lead for lead, _ in variants], [rest for _, rest in variants])
        scores = in_batches(probabilities, shortened, 2048) @ model.classes.membership
        odds = np.log(scores + 1e-15) - np.log(np.maximum(1 - scores, 1e-15))
        at = 0
        for row, words in zip(rows, by_story, strict=True):
            texts = list(words.written.values())
            falls = (odds[at, labels[row]] - odds[at + 1 : at + 1 + len(texts), labels[row]]).round(
                2
            )
            top = np.argsort(-falls, kind="stable")[:_WORDS_SHOWN]
            found[row] = [
                {"text": texts[i], "weight": float(falls[i])} for i in top if falls[i] > 0
            ]
            at += 1 + len(texts)
    return found
