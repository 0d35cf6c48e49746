"""Between a deal's fields and a tag for each token, in both directions."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from newstag.deals.names import bare, name_key, name_words
from newstag.features.cleaning import single_spaced
from newstag.features.featurizer import BREAK_TOKEN
from newstag.features.money import Money, find_money
from newstag.features.tokens import SUFFIXES, Sum

# A name has four tags: its beginning, inside and end, or a single token. A sum is one token.
OUTSIDE, COMPANY, COUNTERPARTY, AMOUNT, VALUATION = 0, 1, 5, 9, 10
TAGS = 11
_BEGIN, _INSIDE, _END, _SINGLE = range(4)
_LONGEST_NAME = 9
_NAME_THRESHOLD = {COMPANY: 0.3, COUNTERPARTY: 0.45}
_SUM_THRESHOLD = 0.5  # A wrong figure is worse than none.
_ROUNDING = 0.1
_A_SHARE = re.compile(r"(?: in cash)?(?:/|[ -](?:per|a)[ -](?:\w+ )?)(?:share|unit|ADS)\b", re.I)


def same_sum(a: tuple[Any, float], b: tuple[Any, float]) -> bool:
    """Could one (currency, value) be the other, rounded for a headline?"""
    return a[0] == b[0] and abs(a[1] - b[1]) <= _ROUNDING * max(a[1], b[1])


def precision(value: float) -> int:
    return len(f"{value:.2f}".replace(".", "").strip("0"))


class TokenizedStory:
    def __init__(self, lead: str, rest: str, tokens: list[str]) -> None:
        self.text, self.tokens = single_spaced(f"{lead} {BREAK_TOKEN} {rest}"), tokens
        self.starts: list[int] = []
        self.ends: list[int] = []
        for token in tokens:
            self.starts.append(self.text.find(token, self.ends[-1] if self.ends else 0))
            self.ends.append(self.starts[-1] + len(token))
        self.sums: dict[int, Money] = {
            at: money
            for at, token in enumerate(tokens)
            if isinstance(token, Sum) and not _A_SHARE.match(self.text, self.ends[at])
            for money in find_money(token)
        }

    def tags(self, deal: dict[str, Any]) -> np.ndarray:
        """Every mention of each field is tagged, not only the first."""
        tags = np.full(len(self.tokens), OUTSIDE)
        for role, field in ((VALUATION, "valuation"), (AMOUNT, "amount")):
            given = deal.get(field)
            for stated in find_money(str(given.get("text") if isinstance(given, dict) else given)):
                tags[[at for at, m in self.sums.items() if same_sum(m[2:], stated[2:])]] = role
        names = [(name, COUNTERPARTY) for name in deal.get("counterparties") or []]
        names.append((deal.get("company"), COMPANY))
        named = [(name, role) for name, role in names if isinstance(name, str) and name]
        for name, role in sorted(named, key=lambda pair: -len(pair[0])):
            for first, last in self._mentions(name):
                if not tags[first : last + 1].any():
                    tags[first : last + 1] = role + _INSIDE
                    tags[last] = role + _END
                    tags[first] = role + (_SINGLE if first == last else _BEGIN)
        return tags

    def _mentions(self, name: str) -> Iterator[tuple[int, int]]:
        for found in re.finditer(re.escape(name), self.text, re.I):
            if found.start() in self.starts and found.end() in self.ends:
                yield self.starts.index(found.start()), self.ends.index(found.end())

    def parties(self, probabilities: np.ndarray) -> tuple[str | None, list[str]]:
        """The company and the counterparties. No party gets two roles."""
        candidates = sorted(
            (
                (probability, role, first, last)
                for role in (COMPANY, COUNTERPARTY)
                for probability, first, last in _spans(probabilities[:, role : role + 4])
                if probability >= _NAME_THRESHOLD[role]
            ),
            reverse=True,
        )
        company, others = None, {}
        taken = np.array([token == BREAK_TOKEN for token in self.tokens])
        seen: list[tuple[str, ...]] = []
        for _, role, first, last in candidates:
            while last + 1 < len(self.tokens) and self._is_suffix(last + 1):
                last += 1
            name = bare(self.text[self.starts[first] : self.ends[last]])
            words = name_words(name)
            if not words or taken[first : last + 1].any() or (role == COMPANY and company):
                continue
            # "Ardent" in the headline is "Ardent Capital" in the synopsis.
            if any(
                words[: len(o)] == o[: len(words)] or "".join(o) == name_key(name) for o in seen
            ):
                continue
            taken[first : last + 1] = True
            seen.append(words)
            if role == COMPANY:
                company = name
            else:
                others[name] = self.text.lower().find(name.lower())
        return company, sorted(others, key=others.__getitem__)

    def _is_suffix(self, at: int) -> bool:
        """Split off a word for the network's sake; a name does not end before it."""
        return self.starts[at] == self.ends[at - 1] and self.tokens[at].lower() in SUFFIXES

    def sum(self, probabilities: np.ndarray, role: int) -> dict[str, Any] | None:
        """The likeliest sum in that role, in the most precise form in which it is stated."""
        likely = {at: m for at, m in self.sums.items() if probabilities[at, role] > _SUM_THRESHOLD}
        if not likely:
            return None
        best = likely[max(likely, key=lambda at: probabilities[at, role])]
        alike = (at for at, money in likely.items() if same_sum(money[2:], best[2:]))
        at = max(alike, key=lambda at: precision(likely[at].value))
        money = likely[at]
        return {"text": str(self.tokens[at]), "currency": money.currency, "value": money.value}


def _spans(probabilities: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """The likelier spans of one role: each one's probability, first token and last token."""
    begin, inside, end, single = probabilities.T.tolist()
    for first in np.flatnonzero(
        probabilities[:, _BEGIN] + probabilities[:, _SINGLE] > 0.1
    ).tolist():
        yield single[first], first, first
        # A span's tags rise and fall together, so its weakest says more than their product.
        so_far = begin[first]
        for last in range(first + 1, min(first + _LONGEST_NAME, len(begin))):
            yield min(so_far, end[last]), first, last
            so_far = min(so_far, inside[last])
