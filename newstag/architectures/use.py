"""Hui's (2020, sections 4.2 and 4.3) models on the Universal Sentence Encoder."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import Job
from newstag.architectures.frozen import FrozenEncoderModel
from newstag.architectures.transformer import LARGEST_ENGLISH_VOCABULARY
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.progress import Progress

# Distilled from Google's multilingual USE, which itself needs TensorFlow.
DEFAULT_ENCODER = "sentence-transformers/distiluse-base-multilingual-cased-v1"
_SENTENCES = 3
_ABBREVIATIONS = "inc corp co ltd plc u.s u.k u.a.e i.p.o s.e.c mr ms mrs dr st jr no vs rs approx"


def embed_texts(encoder: Any, texts: list[str]) -> np.ndarray:
    # A cased vocabulary breaks The Words Of A Headline into pieces.
    return encoder.encode([text.lower() for text in texts], batch_size=32, show_progress_bar=False)


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)


def sentences(lead: str, rest: str) -> list[str]:
    found = [lead, *_punkt().tokenize(rest)] if rest else _punkt().tokenize(lead)
    return found[:_SENTENCES] or [""]


class UseDense(FrozenEncoderModel):
    """Hui's USE+Dense: a frozen sentence encoder over the whole story, and 32 dense units."""

    head = "DenseHead"

    @staticmethod
    def copy_encoder(job: Job, folder: Path) -> str:
        name = job.encoder or DEFAULT_ENCODER
        _load(name, job.progress).save(str(folder), create_model_card=False)
        return name

    @staticmethod
    def load_encoder(folder: Path) -> Any:
        return _load(str(folder), Progress())

    @staticmethod
    def embed(encoder: Any, stories: Stories) -> Sequences:
        return Sequences((embed_texts(encoder, stories.texts()),), np.ones(len(stories), np.int64))

    @property
    def multilingual(self) -> bool:
        return len(self.encoder.tokenizer) > LARGEST_ENGLISH_VOCABULARY


class UseAttention(UseDense):
    """Hui's USE+Attention: three sentences embedded apart, and self-attention over them."""

    head = "AttentionHead"

    @staticmethod
    def embed(encoder: Any, stories: Stories) -> Sequences:
        by_story = [sentences(*pair) for pair in stories.pairs()]
        vectors = embed_texts(encoder, [sentence for story in by_story for sentence in story])
        return Sequences((vectors,), np.array([len(story) for story in by_story]))


def _load(name: str, progress: Progress) -> Any:
    from sentence_transformers import SentenceTransformer

    from newstag.networks.transformer import loading

    with loading(name, progress):
        encoder = SentenceTransformer(name, device="cpu")
    encoder.is_large = True  # So it may read the training rows in bfloat16.
    return encoder
