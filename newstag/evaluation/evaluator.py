"""Runs models over a labelled dataset, and gathers every figure that a report shows."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from newstag import shipped
from newstag.annotator import readable
from newstag.dataset import Dataset
from newstag.errors import NewstagError
from newstag.evaluation.metrics import Predictions, mcnemar
from newstag.labels import DEAL_LABELS
from newstag.records.blocks import NOT_ENGLISH
from newstag.records.fields import values
from newstag.records.output import open_output, splice
from newstag.records.reader import source_of
from newstag.runs.workers import Workers
from newstag.tagger import Tagger

SAMPLE_NOTE = "The built-in sample of made-up stories: a demonstration, not a benchmark."


def is_sample(data: Dataset) -> bool:
    """By content, so that a copy is recognised too."""
    sample = Dataset.of(map(orjson.loads, shipped.LABELLED_SAMPLE.read_bytes().splitlines()))
    return set(data.stories.pairs()) == set(sample.stories.pairs())


def predict(tagger: Tagger, data: Dataset, jobs: int | None = None) -> Predictions:
    batches = readable(data.stories, tagger.bundle)[0].batches(min(tagger.batch_size, 1024))
    with Workers(tagger.model.probabilities, 1 if tagger.in_torch else jobs) as workers:
        scores = np.concatenate(list(workers.map(batches))) @ tagger.model.classes.membership
    return Predictions(tagger.labels, scores, np.array(list(map(tagger.labels.index, data.labels))))


class Evaluation:
    """Every model is scored on the same rows: those that all of them can read and label."""

    def __init__(self, data: Dataset, taggers: Sequence[Tagger], jobs: int | None = None) -> None:
        self._given, self._jobs = data, jobs
        for tagger in taggers:
            data = data.only_labels(tagger.labels)
            if data:
                data = data.without(readable(data.stories, tagger.bundle)[1], NOT_ENGLISH)
        if not data:
            known = ", ".join(taggers[0].labels)
            raise NewstagError(
                f"No row can be scored. {data.describe_left_out()} The model knows {known}."
            )
        self.data, self.taggers = data, taggers
        self.predictions: list[Predictions] = []
        self._seconds: list[float] = []
        for tagger in taggers:
            predict(tagger, data.take(range(min(len(data), 50))), 1)  # Loading is not speed.
            started = time.perf_counter()
            self.predictions.append(predict(tagger, data, jobs))
            self._seconds.append(time.perf_counter() - started)

    def figures(self, by: str | None = None, extractor: str | Path | None = None) -> dict[str, Any]:
        groups = self._groups(by) if by else {}
        models: list[dict[str, Any]] = []
        for tagger, found, seconds in zip(
            self.taggers, self.predictions, self._seconds, strict=True
        ):
            model = {
                "model": tagger.name,
                **found.summary(),
                "calibration_error": found.calibration_error(),
                "records_per_second": round(len(self.data) / seconds),
                "megabytes": round(tagger.bundle.size / 1e6, 1),
                "classes": {label: found.pooled([label]) for label in found.labels},
                "confusion": {"labels": found.labels, "rows_are_true": found.confusion.tolist()},
                "thresholds": found.by_threshold(),
            }
            if set(DEAL_LABELS) <= set(found.labels):
                model["deals"] = found.pooled(DEAL_LABELS)
                if any(self.data.deals()):
                    model["deal_fields"] = self._deal_fields(tagger, found, extractor)
            if groups:
                model["by"] = {name: found.take(rows).summary() for name, rows in groups.items()}
            if models:
                first = self.predictions[0].right
                worse, better = int((first & ~found.right).sum()), int((~first & found.right).sum())
                model["against_first"] = {
                    "better": better,
                    "worse": worse,
                    "p_value": mcnemar(better, worse),
                }
            models.append(model)
        left_out = dict(self.data.left_out)
        notes = [self.data.describe_left_out()] if left_out else []
        digest = self._given.digest()
        notes += [
            f"{tagger.name} was trained on these rows, so its figures flatter it."
            for tagger in self.taggers
            if tagger.bundle.manifest["training"].get("data digest") == digest
        ]
        return {
            "notes": notes,
            "rows": len(self.data),
            "left_out": left_out,
            "by": by,
            "models": models,
        }

    def gated_accuracy(self) -> float:
        """The first model's over all rows, so that one which has lost a label cannot pass."""
        known, right = self._given.only_labels(self.taggers[0].labels), self.predictions[0].right
        known = known.without(readable(known.stories, self.taggers[0].bundle)[1], NOT_ENGLISH)
        if len(known) > len(right):  # Another model could not score them.
            right = predict(self.taggers[0], known, self._jobs).right
        return right.sum() / (len(self._given) - known.left_out[NOT_ENGLISH])

    def write_mistakes(self, path: Path) -> None:
        """The first model's, each with what `tag` says of it."""
        rows, tagger = self.predictions[0].mistakes(), self.taggers[0]
        with open_output(path) as file:
            if len(rows):
                stories = readable(self.data.stories.take(rows), tagger.bundle)[0]
                records = [self.data.records[row] for row in rows]
                results = tagger.annotate_stories(stories).results
                file.write(splice(map(source_of, records), records, results))

    def _groups(self, field: str) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for row, record in enumerate(self.data.records):
            value = next(values(record, (field,)), None)
            groups["(none)" if value in (None, "") else str(value)].append(row)
        if list(groups) == ["(none)"]:
            raise NewstagError(
                f"--by: no row has '{field}'. The first has {', '.join(self.data.records[0])}."
            )
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    def _deal_fields(
        self, tagger: Tagger, found: Predictions, extractor: str | Path | None
    ) -> dict[str, Any]:
        from newstag.deals.extractor import Extractor
        from newstag.evaluation.deal_fields import score_deals

        true = {row: deal for row, deal in enumerate(self.data.deals()) if deal}
        labels = {row: found.labels[found.predicted[row]] for row in true}
        rows = [row for row, label in labels.items() if label in DEAL_LABELS]
        stories = readable(self.data.stories.take(rows), tagger.bundle)[0]
        deals = dict(
            zip(
                rows,
                Extractor.open(extractor).extract(stories, [labels[r] for r in rows]),
                strict=True,
            )
        )
        return score_deals(list(true.values()), [deals.get(row) for row in true])
