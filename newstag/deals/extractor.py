"""The deal extractor: a span tagger on RNN-Plus's features, with heads for status and stage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from newstag import shipped
from newstag.architectures.base import Job
from newstag.architectures.linear import fit_softmax
from newstag.architectures.ngram_table import NgramMatrix, NgramTable
from newstag.architectures.rnn_plus import open_featurizer, start_featurizer
from newstag.architectures.runtime import NETWORK, Graph
from newstag.architectures.settings import Settings, setting
from newstag.bundle import Bundle
from newstag.deals.spans import AMOUNT, TAGS, VALUATION, TokenizedStory
from newstag.deals.stages import STAGE_KINDS, STATUSES, called_off_odds, kind_of, stage_named
from newstag.errors import BundleError
from newstag.features.featurizer import BREAK_TOKEN, Featurizer
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.labels import M_AND_A

NAME = "deal-spans"
_RECASED_SHARE = 0.12
_NGRAM_BITS, _NGRAM_WORDS, _NGRAM_C = 16, 64, 20.0


@dataclass(frozen=True)
class ExtractorSettings(Settings):
    steps: int = setting(96, "tokens read of each story", low=1, high=1000)
    units: int = setting(112, "units of each of the two GRU layers, each way", low=1, high=1024)
    dropout: float = setting(0.3, "on inputs and states", high=0.9)
    epochs: int = setting(12, "most passes over the data", low=1)
    learning_rate: float = setting(4e-3, "AdamW's peak rate")
    batch_size: int = setting(32, "most rows a step", low=1)


def _encode(
    featurizer: Featurizer, stories: Stories, kinds: Sequence[str]
) -> tuple[Sequences, list[TokenizedStory]]:
    """RNN-Plus's columns and the spellings, with three more flags: the word is repeated, it is in
    the synopsis, and the story is of a purchase rather than a raise."""
    features = featurizer(stories)
    tokenized = [
        TokenizedStory(*pair, tokens)
        for pair, tokens in zip(stories.pairs(), features.tokens(), strict=True)
    ]
    more: list[tuple[bool, ...]] = []
    for story, kind in zip(tokenized, kinds, strict=True):
        words = [token.lower() for token in story.tokens]
        uses, lead_end = Counter(words), story.text.find(BREAK_TOKEN)
        more += [
            (uses[word] > 1, start >= lead_end, kind == M_AND_A)
            for word, start in zip(words, story.starts, strict=True)
        ]
    spelled = features.spelled()
    terms, tags, flags, letters = spelled.columns
    flags = np.hstack([flags, np.array(more, np.float32)])
    return Sequences((terms, tags, flags, letters), spelled.lengths), tokenized


@dataclass
class LabelledDeals:
    stories: Stories
    labels: list[str]
    deals: list[dict[str, Any]]

    def with_recased_copies(self, seed: int) -> "LabelledDeals":
        random = np.random.default_rng(seed)
        rows = np.flatnonzero(random.random(len(self.deals)) < _RECASED_SHARE).tolist()
        cases = random.choice([str.title, str.title, str.upper], len(rows))  # type: ignore[arg-type]
        copies = self.stories.take(rows)
        copies.leads[:] = [case(lead) for case, lead in zip(cases, copies.leads, strict=True)]
        return LabelledDeals(
            self.stories + copies,
            self.labels + [self.labels[row] for row in rows],
            self.deals + [self.deals[row] for row in rows],
        )

    def encode(self, featurizer: Featurizer) -> tuple[Sequences, np.ndarray]:
        """The inputs with each token's tag as a last column; and each story's status and stage."""
        inputs, tokenized = _encode(featurizer, self.stories, self.labels)
        tags = [story.tags(deal) for story, deal in zip(tokenized, self.deals, strict=True)]
        answers = [
            (
                STATUSES.index(deal["status"]) if deal.get("status") in STATUSES else -100,
                STAGE_KINDS.index(kind_of(deal.get("stage"))),
            )
            for deal in self.deals
        ]
        return Sequences((*inputs.columns, np.concatenate(tags)), inputs.lengths), np.array(answers)

    def fit_status_table(self, folder: Path) -> None:
        """A second opinion on the status: n-grams make other mistakes than the network does."""
        targets = np.array([[deal.get("status") == s for s in STATUSES] for deal in self.deals])
        matrix = NgramMatrix(self.stories, _NGRAM_BITS, _NGRAM_WORDS, len(STATUSES))
        matrix.save(folder, *fit_softmax(matrix.rows, targets.astype(float), _NGRAM_C))


class Extractor:
    """Reads a deal's parties, sums, stage and status. Train it on rows that have `deal`."""

    Settings = ExtractorSettings
    options = ("vectors",)

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    @classmethod
    def open(cls, folder: str | Path | None = None) -> "Extractor":
        bundle = Bundle.open(folder or shipped.MODELS / NAME)
        if bundle.manifest["architecture"] != NAME:
            raise BundleError(f"{folder} is no extractor. Train one with --arch {NAME}.")
        return cls(bundle)

    @classmethod
    def fit(cls, job: Job, train: LabelledDeals, dev: LabelledDeals | None) -> dict[str, Any]:
        from newstag.networks import export, loop
        from newstag.networks.span_tagger import SpanTagger, SpanTask

        settings = job.settings
        featurizer, vectors = start_featurizer(
            job.folder, train.stories, job.vectors, job.english, settings.steps, job.seed
        )
        train.fit_status_table(job.folder)
        train = train.with_recased_copies(job.seed)
        task = SpanTask(train.encode(featurizer), dev.encode(featurizer) if dev else None)
        loop.seed_all(job.seed)
        outputs = TAGS, len(STATUSES), len(STAGE_KINDS)
        network = SpanTagger(vectors, len(featurizer.pos.tags), outputs, settings)
        batch = loop.batch_for(len(train.deals), settings.batch_size)
        schedule = loop.Schedule(settings.epochs, batch, settings.learning_rate, patience=5)
        facts = loop.fit(network, task, schedule, job.seed, job.device, job.progress)
        example, _ = _encode(featurizer, export.PROBE, [M_AND_A] * len(export.PROBE))
        export.to_onnx(network, example, job.folder / NETWORK)
        return facts

    def extract(self, stories: Stories, labels: Sequence[str]) -> list[dict[str, Any]]:
        """The `deal` of each story, given its label."""
        deals: dict[int, dict[str, Any]] = {}
        if stories:
            inputs, tokenized = _encode(self._featurizer, stories, labels)
            by_ngrams = self._status_table.logits(stories)
            for rows in inputs.batches(16):
                tags, status, stage = self._graph(*inputs.padded(rows))
                status = (status + by_ngrams[rows]) / 2
                for row, *outputs in zip(rows, tags, status, stage, strict=True):
                    deals[row] = _read(tokenized[row], labels[row] != M_AND_A, *outputs)
        return [deals[row] for row in range(len(stories))]

    @cached_property
    def _featurizer(self) -> Featurizer:
        return open_featurizer(self.bundle)

    @cached_property
    def _status_table(self) -> NgramTable:
        return NgramTable(self.bundle.folder, _NGRAM_WORDS)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.bundle.folder / NETWORK)


def _read(
    story: TokenizedStory, is_raise: bool, tags: np.ndarray, status: np.ndarray, stage: np.ndarray
) -> dict[str, Any]:
    tags = np.exp(tags[: len(story.tokens)])
    company, counterparties = story.parties(tags)
    return {
        "company": company,
        "counterparties": counterparties,
        "amount": story.sum(tags, AMOUNT),
        "valuation": story.sum(tags, VALUATION) if is_raise else None,
        "stage": stage_named(STAGE_KINDS[stage.argmax()], story.text) if is_raise else None,
        "status": STATUSES[(status + np.log([1, 1, called_off_odds(story.text)])).argmax()],
    }
