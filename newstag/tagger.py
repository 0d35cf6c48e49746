"""The public API: a model, with the options of `newstag tag`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from newstag.annotator import Annotations, Annotator
from newstag.architectures import open_model
from newstag.bundle import Bundle
from newstag.errors import UsageError
from newstag.features.stories import Stories
from newstag.labels import DEAL_LABELS, canonical
from newstag.records.blocks import to_json
from newstag.records.fields import Fields

if TYPE_CHECKING:
    from newstag.deals.extractor import Extractor

_STEPS = 10_000  # Probabilities have four decimals.


class Tagger(Annotator):
    def __init__(
        self,
        model: str | Path = "default",
        *,
        extract: bool = False,
        extractor: str | Path | None = None,
        explain: bool = False,
        min_confidence: float = 0.0,
        headline_field: str | None = None,
        synopsis_field: str | None = None,
        device: str = "auto",
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise UsageError(f"--min-confidence is from 0 to 1, not {min_confidence}.")
        self.bundle = Bundle.open(model)
        self.model = open_model(self.bundle, device)
        self.labels = self.model.classes.labels
        self.fields = Fields(headline_field, synopsis_field)
        self.batch_size = max(1, self.model.batch_size // (32 if explain else 1))
        self.in_torch = self.model.in_torch
        self.extractor = self._open_extractor(extractor) if extract or extractor else None
        self._explain, self._min_confidence = explain, min_confidence
        self._wanted: list[bool] | None = None
        self._templates = self._json_templates()

    def keep_only(self, names: Iterable[str]) -> None:
        """Drops confident results of other labels or events from now on."""
        classes, wanted = self.model.classes, set(map(canonical, names))
        known = dict.fromkeys(classes.labels + classes.names)
        for name in wanted.difference(known):
            raise UsageError(
                f"--only: {self.bundle.name} has no '{name}'. It has {', '.join(known)}."
            )
        self._wanted = [bool({name, classes.label_of[name]} & wanted) for name in classes.names]

    @property
    def recipe(self) -> str:
        extractor = self.extractor and self.extractor.bundle.digest
        return f"{super().recipe} {extractor} {self._explain} {self._min_confidence} {self._wanted}"

    def annotate_stories(self, stories: Stories) -> Annotations:
        by_class, deciders = self.model.decide(stories)
        membership = self.model.classes.membership
        scores = by_class @ membership
        labels = scores.argmax(1)
        classes = np.where(membership.T[labels], by_class, -1).argmax(1)
        steps = np.rint(np.column_stack([scores[np.arange(len(labels)), labels], scores]) * _STEPS)
        sure = steps[:, 0] / _STEPS >= self._min_confidence

        templates = self._templates[np.where(sure, classes, classes + len(membership))].tolist()
        numbers = zip(*_decimals(steps.T.astype(int)), strict=True)
        results = list(map(bytes.__mod__, templates, numbers))
        if self.extractor:
            rows = np.flatnonzero(np.isin(self.labels, DEAL_LABELS)[labels]).tolist()
            deals = self.extractor.extract(
                stories.take(rows), [self.labels[labels[r]] for r in rows]
            )
            _add(results, "deal", zip(rows, deals, strict=True))
        if self._explain:
            from newstag.evidence import find_evidence

            _add(
                results, "evidence", enumerate(find_evidence(self.model, stories, labels, deciders))
            )
        outcomes = np.array([*self.labels, None], object)[np.where(sure, labels, -1)].tolist()
        unwanted = np.flatnonzero(sure & ~np.take(self._wanted, classes)) if self._wanted else ()
        return Annotations(results, outcomes, list(unwanted))

    def _json_templates(self) -> np.ndarray:
        """A result for each class, then the same without a label, with %b for each number.

        Filling these in is several times faster than building and serialising dictionaries.
        """

        def text(value: str | None) -> bytes:
            return to_json(value).replace(b"%", b"%%")

        classes = self.model.classes
        scores = b",".join(text(label) + b":%b" for label in self.labels)
        ending = b',"confidence":%b,"scores":{' + scores + b'},"model":' + text(self.name) + b"}"
        return np.array(
            [
                b'{"label":'
                + text(classes.label_of[name] if sure else None)
                + (b',"event":' + text(name if sure else None) if classes.has_event(name) else b"")
                + ending
                for sure in (True, False)
                for name in classes.names
            ],
            object,
        )

    def _open_extractor(self, extractor: str | Path | None) -> "Extractor":
        from newstag.deals.extractor import Extractor

        if not set(DEAL_LABELS) & set(self.labels):
            raise UsageError(
                f"Deals need a model with the label {' or '.join(DEAL_LABELS)}, "
                f"and {self.bundle.name} has neither."
            )
        return Extractor.open(extractor)


class _Decimals(dict[int, bytes]):
    def __missing__(self, steps: int) -> bytes:
        self[steps] = text = to_json(steps / _STEPS)
        return text


_DECIMALS = _Decimals()


def _decimals(columns: np.ndarray) -> list[Iterable[bytes]]:
    return [map(_DECIMALS.__getitem__, column) for column in columns.tolist()]


def _add(results: list[bytes], key: str, values: Iterable[tuple[int, object]]) -> None:
    for row, value in values:
        results[row] = b'%b,"%b":%b}' % (results[row][:-1], key.encode(), to_json(value))
