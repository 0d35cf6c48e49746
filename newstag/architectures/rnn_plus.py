"""RNN-Plus (Hui 2020, sections 4.4 and 5)."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import ExportedModel, Job
from newstag.architectures.english import PART, English, read_words, shipped_english, write_words
from newstag.architectures.runtime import NETWORK
from newstag.architectures.settings import Settings, augmenting, setting
from newstag.architectures.vocabulary import VOCABULARY, WordVectors
from newstag.bundle import Bundle
from newstag.features.featurizer import SPECIAL_TERMS, Featurizer, count_words
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories

_COMMON_WORDS = 15_000


@dataclass(frozen=True)
class RnnPlusSettings(Settings):
    presets = {"paper": {"steps": 50, "pooling": "last", "augment": 0.0}}

    augment: float = augmenting(0.3)
    steps: int = setting(56, "tokens read of each story", low=1, high=1000)
    pooling: str = setting("max", "of a GRU's states: max, or the last ones", of=("max", "last"))
    word_units: int = setting(48, "units of the word GRU, each way", low=1, high=1024)
    context_units: int = setting(8, "units of the context GRU; 0 drops that branch", high=1024)
    characters: bool = setting(False, "spell unknown words instead of reading UNK or ILGTE")
    dropout: float = setting(0.2, "on word vectors and pooled states", high=0.9)
    epochs: int = setting(8, "most passes over the data", low=1)
    learning_rate: float = setting(8e-3, "AdamW's peak rate")
    batch_size: int = setting(64, "most rows a step", low=1)
    revisit: float = setting(1.0, "share of mastered rows that later epochs repeat", high=1)


def start_featurizer(
    folder: Path,
    stories: Stories,
    vectors: Path | None,
    english: Bundle | None,
    steps: int,
    seed: int,
) -> tuple[Featurizer, np.ndarray]:
    """Freezes a vocabulary and the English tables into `folder`; also gives the words' vectors."""
    english = english or shipped_english()
    english.copy_to(folder / PART)
    source = WordVectors.load(vectors)
    # A name that is rare in the data must stay unknown, as the next one will be.
    scale = max(1, len(stories) // 40_000)
    common = _COMMON_WORDS if vectors else len(source.words)
    words = source.covering(count_words(stories, steps), common, 2 + scale, 8 * scale, seed)
    words = source.random(list(SPECIAL_TERMS), seed + 1) + words
    write_words(folder / VOCABULARY, words.words)
    tables = English.of(english)
    return Featurizer(words.words, tables.lexicon, tables.pos, steps), words.vectors


def open_featurizer(bundle: Bundle) -> Featurizer:
    english, steps = English.of(bundle), bundle.manifest["settings"]["steps"]
    return Featurizer(read_words(bundle.folder / VOCABULARY), english.lexicon, english.pos, steps)


def _encode(featurizer: Featurizer, stories: Stories, settings: RnnPlusSettings) -> Sequences:
    features = featurizer(stories)
    return features.spelled() if settings.characters else features.sequences


class RnnPlus(ExportedModel):
    """Hui's RNN-Plus: one BiGRU over words, and one over POS tags and flags."""

    Settings = RnnPlusSettings
    options = ("vectors",)

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        from newstag.networks import export, loop
        from newstag.networks.rnn_plus import RnnPlusNetwork

        settings = job.settings
        featurizer, vectors = start_featurizer(
            job.folder, job.train.stories, job.vectors, job.english, settings.steps, job.seed
        )
        loop.seed_all(job.seed)
        network = RnnPlusNetwork(vectors, len(featurizer.pos.tags), len(job.classes), settings)

        def encode(stories: Stories) -> Sequences:
            return _encode(featurizer, stories, settings)

        batch = loop.batch_for(len(job.train), settings.batch_size)
        schedule = loop.Schedule(
            settings.epochs, batch, settings.learning_rate, revisit=settings.revisit
        )
        facts = loop.fit_classifier(network, encode, job, schedule)
        export.to_onnx(network, encode(export.PROBE), job.folder / NETWORK)
        return {"words": len(vectors), **facts}

    def encode(self, stories: Stories) -> Sequences:
        return _encode(self._featurizer, stories, self.settings)

    @cached_property
    def _featurizer(self) -> Featurizer:
        return open_featurizer(self.bundle)
