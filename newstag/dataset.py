"""Labelled stories, as `train` and `evaluate` take them."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from newstag.errors import InputError
from newstag.features.stories import Stories
from newstag.labels import LABEL_OF_EVENT, canonical
from newstag.records.blocks import MALFORMED, NO_TEXT, TOO_LARGE
from newstag.records.fields import RESULT_KEY, Fields, Record, values
from newstag.records.reader import Reader, no_text, read_records
from newstag.records.sources import Source

NO_LABEL = "no_label"


def _label(record: Record, key: str) -> str:
    return next(filter(None, map(canonical, values(record, (key,)))), "")


@dataclass
class Dataset:
    records: list[Record]
    stories: Stories
    labels: list[str]
    left_out: Counter[str] = field(default_factory=Counter)  # Rows, by reason.

    @classmethod
    def of(
        cls, records: Iterable[Record], fields: Fields | None = None, label_field: str = "label"
    ) -> "Dataset":
        records = list(records)
        stories = Stories.clean(*(fields or Fields()).pick(records))
        whole = cls(records, stories, [_label(record, label_field) for record in records])
        whole = whole.without(stories.empty_rows(), NO_TEXT)
        return whole.without((row for row, label in enumerate(whole.labels) if not label), NO_LABEL)

    @classmethod
    def read(
        cls, sources: Iterable[Source], reader: Reader, label_field: str = "label"
    ) -> "Dataset":
        """Refuses input with no usable row, so that a failed export never passes for data."""
        records, unreadable = read_records(sources, reader)
        data = cls.of(records, reader.fields, label_field)
        data.left_out += Counter(problem.code for problem in unreadable)
        if data:
            return data
        if not records:
            cause = unreadable[0].message if unreadable else "The input is empty."
        elif not data.left_out[NO_LABEL]:
            cause = no_text(records[0]).message
        else:
            keys = ", ".join(records[0])
            cause = f"None has a '{label_field}' (keys: {keys}). Name the field with --label-field."
            if RESULT_KEY in records[0]:
                cause += f" If you corrected newstag's own labels, that is {RESULT_KEY}.label."
        raise InputError(f"There are no labelled rows. {cause}")

    def __len__(self) -> int:
        return len(self.records)

    def take(self, rows: Iterable[int]) -> "Dataset":
        rows = list(rows)
        records, labels = [self.records[r] for r in rows], [self.labels[r] for r in rows]
        return Dataset(records, self.stories.take(rows), labels, self.left_out.copy())

    def without(self, rows: Iterable[int], reason: str) -> "Dataset":
        dropped = set(rows)
        kept = self.take(row for row in range(len(self)) if row not in dropped)
        kept.left_out += Counter({reason: len(dropped)})
        return kept

    def only_labels(self, known: Iterable[str]) -> "Dataset":
        known = set(known)
        kept = self.take(row for row, label in enumerate(self.labels) if label in known)
        kept.left_out += Counter(f"unknown label '{k}'" for k in self.labels if k not in known)
        return kept

    def events(self) -> list[str] | None:
        """Each row's `event`, if every row has one of ours that agrees with its label."""
        events = [_label(record, "event") for record in self.records]
        agree = list(map(LABEL_OF_EVENT.get, events)) == self.labels
        return events if agree else None

    def deals(self) -> list[dict[str, Any] | None]:
        """Each row's `deal`, where it has one."""
        found = (next(values(record, ("deal",)), None) for record in self.records)
        return [deal if isinstance(deal, dict) else None for deal in found]

    def with_deals(self) -> "Dataset":
        return self.take(row for row, deal in enumerate(self.deals()) if deal)

    def digest(self) -> str:
        rows = zip(self.stories.leads, self.stories.rests, self.labels, strict=True)
        return hashlib.sha256(repr(list(rows)).encode()).hexdigest()

    @property
    def has_unreadable_rows(self) -> bool:
        return any(self.left_out[reason] for reason in (MALFORMED, TOO_LARGE, NO_TEXT))

    def describe_left_out(self) -> str:
        reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in self.left_out.most_common(8))
        count = self.left_out.total()
        return f"Left out {count:,} of {len(self) + count:,} rows ({reasons})."
