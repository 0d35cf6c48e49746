"""Which of a record's values are its headline, its synopsis and its label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

Record = Mapping[str, Any]

RESULT_KEY = "newstag"
HEADLINE_KEYS = ("headline", "title")
SYNOPSIS_KEYS = (
    "synopsis", "summary", "description", "abstract", "teaser", "snippet", "text", "body", "content"
)  # fmt: skip


@lru_cache(maxsize=256)
def _matching(keys: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """The record's keys that spell the names, best first."""
    folded = [(key, str(key).strip().casefold()) for key in keys]
    return tuple(
        key
        for name in names
        for key in sorted((k for k, f in folded if f == name.casefold()), key=name.__ne__)
    )


def values(record: Any, names: tuple[str, ...]) -> Iterator[Any]:
    """The values under those keys or dotted paths, whatever their case."""
    if isinstance(record, list):
        record = {str(index): item for index, item in enumerate(record)}
    if not isinstance(record, Mapping):
        return
    for key in _matching(tuple(record), names):
        yield record[key]
    for name in names:
        if "." in name:
            head, rest = name.split(".", 1)
            for inner in values(record, (head,)):
                yield from values(inner, (rest,))


def first_text(record: Record, names: tuple[str, ...]) -> str:
    plain = "." not in "".join(names)  # Then no generator is needed, which halves the time.
    for value in (
        map(record.get, _matching(tuple(record), names)) if plain else values(record, names)
    ):
        if isinstance(value, list) and all(isinstance(part, str) for part in value):
            value = " ".join(value)  # Scrapers save an article as its paragraphs.
        if isinstance(value, str) and value.strip():
            return value
    return ""


def _column(records: Sequence[Record], names: tuple[str, ...]) -> list[str]:
    """The likeliest key is tried directly; only the other records are searched."""
    likeliest = names[0]
    return [
        text
        if type(text := record.get(likeliest)) is str and text and not text.isspace()
        else first_text(record, names)
        for record in records
    ]


@dataclass(frozen=True)
class Fields:
    headline: str | None = None
    synopsis: str | None = None

    @property
    def headline_keys(self) -> tuple[str, ...]:
        return (self.headline,) if self.headline else self._unclaimed(HEADLINE_KEYS, self.synopsis)

    @property
    def synopsis_keys(self) -> tuple[str, ...]:
        return (self.synopsis,) if self.synopsis else self._unclaimed(SYNOPSIS_KEYS, self.headline)

    @staticmethod
    def _unclaimed(keys: tuple[str, ...], claimed: str | None) -> tuple[str, ...]:
        return tuple(key for key in keys if key != (claimed or "").casefold())

    def pick(self, records: Sequence[Record]) -> tuple[list[str], list[str]]:
        """The headlines and the synopses."""
        return _column(records, self.headline_keys), _column(records, self.synopsis_keys)
