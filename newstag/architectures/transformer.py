"""A fine-tuned encoder, exported to int8 ONNX."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from newstag.architectures.base import ExportedModel, Job
from newstag.architectures.linear import fit_softmax
from newstag.architectures.runtime import NETWORK
from newstag.architectures.settings import Settings, augmenting, setting
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_ROWS_TO_PROBE = 5_000
_TOKENIZER = "tokenizer.json"
LARGEST_ENGLISH_VOCABULARY = 60_000


@dataclass(frozen=True)
class TransformerSettings(Settings):
    augment: float = augmenting()
    max_tokens: int = setting(96, "tokens read of each story", low=8, high=512)
    epochs: int = setting(3, "most passes over the data; 0 keeps the encoder as it is")
    learning_rate: float = setting(1e-4, "AdamW's peak rate; use 3e-5 for a base-size encoder")
    batch_size: int = setting(32, "most rows a step", low=1)
    label_names: bool = setting(False, "also learn from each label's own name, as a story")
    revisit: float = setting(1.0, "share of mastered rows that later epochs repeat", high=1)


def _tokenize(tokenizer: Any, stories: Stories, max_tokens: int) -> Sequences:
    # One at a time: the batch call starts threads, which a forked worker cannot use.
    return Sequences.of([tokenizer.encode(text[: 12 * max_tokens]).ids for text in stories.texts()])


def _probe(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A head for the frozen encoder. On few rows, a random one would bend the encoder to itself."""
    mean = features.mean(0)
    spread = np.linalg.norm(features - mean, axis=1).mean() + 1e-9
    weights, biases = fit_softmax((features - mean) / spread, targets, c=3.0)
    return weights / spread, biases - mean @ weights / spread


class Transformer(ExportedModel):
    """A fine-tuned encoder from the Hugging Face hub or a folder, in int8."""

    Settings = TransformerSettings
    options = ("encoder",)
    rows_a_call = 1  # Int8 takes one scale a call, so batch mates would change a score.

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        from newstag.networks import export, loop
        from newstag.networks.transformer import load_encoder

        settings, name = job.settings, job.encoder or DEFAULT_ENCODER
        loop.seed_all(job.seed)
        network, tokenizer = load_encoder(name, len(job.classes), settings.max_tokens, job.progress)
        tokenizer.save(str(job.folder / _TOKENIZER), pretty=False)
        batch = loop.batch_for(len(job.train), settings.batch_size)
        schedule = loop.Schedule(
            settings.epochs, batch, settings.learning_rate, revisit=settings.revisit
        )

        def encode(stories: Stories) -> Sequences:
            return _tokenize(tokenizer, stories, settings.max_tokens)

        if settings.label_names:
            job = replace(job, train=job.train.with_names(job.classes))
        inputs = encode(job.train.stories)
        if settings.epochs and len(job.train) <= _ROWS_TO_PROBE:
            with job.progress.task("Fitting the head first"):
                features = loop.predict(network.to(loop.pick_device(job.device)).eval(), inputs)[
                    1
                ].numpy()
                network.set_head(*_probe(features, job.train.targets))
        facts = loop.fit_classifier(network, encode, job, schedule, inputs)
        export.to_int8_onnx(network, encode(export.PROBE), job.folder / NETWORK)
        return {"encoder": name, **facts}

    def encode(self, stories: Stories) -> Sequences:
        return _tokenize(self._tokenizer, stories, self.settings.max_tokens)

    @property
    def multilingual(self) -> bool:
        return self._tokenizer.get_vocab_size() > LARGEST_ENGLISH_VOCABULARY

    @property
    def batch_size(self) -> int:
        return 32

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self.bundle.folder / _TOKENIZER))
