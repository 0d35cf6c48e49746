"""From records to results: what `tag` and `featurize` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import orjson

from newstag.architectures.english import English
from newstag.bundle import Bundle
from newstag.features.language import keep_english
from newstag.features.stories import Stories
from newstag.records.blocks import MALFORMED, NOT_ENGLISH, Problem, to_json
from newstag.records.fields import RESULT_KEY, Fields, Record
from newstag.records.reader import no_text

_FOREIGN = Problem(NOT_ENGLISH, "The story is not in English, and this model reads only English.")
_NOT_A_RECORD = Problem(MALFORMED, "The item is neither a text nor a dictionary.")


@dataclass
class Annotations:
    results: list[bytes]  # Each record's JSON.
    outcomes: list[str | None]  # Each story's label, or None if it is too doubtful to have one.
    unwanted: Sequence[int] = ()  # Rows that --only drops.


def readable(stories: Stories, bundle: Bundle) -> tuple[Stories, list[int]]:
    """What the model reads of each story, and the rows in a language that it cannot read."""
    if not bundle.manifest["english_only"]:
        return stories, []
    return keep_english(stories, English.of(bundle).lexicon)


class Annotator(ABC):
    bundle: Bundle
    fields: Fields
    batch_size: int
    in_torch = False

    @abstractmethod
    def annotate_stories(self, stories: Stories) -> Annotations:
        """For stories that all have text which the model can read."""

    @property
    def name(self) -> str:
        return f"{self.bundle.name}@{self.bundle.digest[:8]}"

    @property
    def recipe(self) -> str:
        """Differs whenever the same record could get another result."""
        return f"{type(self).__name__} {self.bundle.name}@{self.bundle.digest} {self.fields}"

    def annotate(
        self, records: Sequence[Record], lines: Sequence[int], problems: dict[int, Problem]
    ) -> Annotations:
        """A result for every record. Adds to `problems` the records that get an error."""
        stories = Stories.clean(*self.fields.pick(records))
        for row in stories.empty_rows():
            problems.setdefault(row, no_text(records[row]))
        stories, foreign = readable(stories, self.bundle)
        for row in foreign:
            problems.setdefault(row, _FOREIGN)
        if not problems:
            return self.annotate_stories(stories)
        rows = [row for row in range(len(records)) if row not in problems]
        found = self.annotate_stories(stories.take(rows)) if rows else Annotations([], [])
        results = dict(zip(rows, found.results, strict=True))
        results |= {row: to_json(problem.result(lines[row])) for row, problem in problems.items()}
        ordered = [results[row] for row in range(len(records))]
        return Annotations(ordered, found.outcomes, [rows[at] for at in found.unwanted])

    @overload
    def tag(self, items: str | Record) -> dict[str, Any]: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, items: Iterable[str | Record]) -> list[dict[str, Any]]: ...
    def tag(self, items: Any) -> Any:
        """What the command line writes: each record, with its result under "newstag".

        A text becomes {"text": ...}. One text or record gives one result, several give a list.
        """
        if isinstance(items, str | Mapping):
            return self.tag([items])[0]
        if hasattr(items, "columns"):
            raise TypeError('Pass a data frame as frame.to_dict("records").')
        items, tagged = list(items), []
        for start in range(0, len(items), self.batch_size):
            records: list[Record] = []
            problems = {}
            for item in items[start : start + self.batch_size]:
                if not isinstance(item, str | Mapping):
                    problems[len(records)] = _NOT_A_RECORD
                    item = {"raw": repr(item)}
                records.append(
                    {self.fields.synopsis or "text": item} if isinstance(item, str) else item
                )
            found = self.annotate(records, range(start + 1, len(items) + 1), problems)
            unwanted = set(found.unwanted)
            tagged += [
                {**record, RESULT_KEY: orjson.loads(result)}
                for row, (record, result) in enumerate(zip(records, found.results, strict=True))
                if row not in unwanted
            ]
        return tagged
