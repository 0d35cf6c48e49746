"""Hui's (2020) transfer recipe: a frozen "base model", and a small "fine-tuning layer" on it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from newstag.architectures.base import ExportedModel, Job
from newstag.architectures.runtime import NETWORK
from newstag.architectures.settings import Settings, setting
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories

_ENCODER = "encoder"


@dataclass(frozen=True)
class HeadSettings(Settings):
    units: int = setting(32, "dense units", low=1, high=4096)
    dropout: float = setting(0.3, "on the encoder's vector", high=0.9)
    epochs: int = setting(20, "most passes over the data", low=1)
    learning_rate: float = setting(2e-3, "AdamW's peak rate")
    batch_size: int = setting(64, "most rows a step", low=1)


class FrozenEncoderModel(ExportedModel):
    """The encoder is copied into the bundle and runs in torch; the head is exported."""

    Settings = HeadSettings
    options = ("encoder",)
    head: ClassVar[str]  # Its class in networks.heads.

    @staticmethod
    @abstractmethod
    def copy_encoder(job: Job, folder: Path) -> str:
        """Fetches the encoder into the folder, and returns its name."""

    @staticmethod
    @abstractmethod
    def load_encoder(folder: Path) -> Any: ...

    @staticmethod
    @abstractmethod
    def embed(encoder: Any, stories: Stories) -> Sequences:
        """The vectors that the head pools, one to three a story."""

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        from newstag.networks import export, heads, loop

        name = cls.copy_encoder(job, job.folder / _ENCODER)
        encoder = cls.load_encoder(job.folder / _ENCODER).to(loop.pick_device(job.device))

        def encode(stories: Stories) -> Sequences:
            with job.progress.task("Embedding"), loop.mixed_precision(encoder):
                return cls.embed(encoder, stories)

        s, inputs = job.settings, encode(job.train.stories)  # Once, not once an epoch.
        loop.seed_all(job.seed)
        network = getattr(heads, cls.head)(inputs.columns[0], len(job.classes), s.units, s.dropout)
        batch = loop.batch_for(len(job.train), s.batch_size)
        schedule = loop.Schedule(s.epochs, batch, s.learning_rate, patience=8)
        facts = loop.fit_classifier(network, encode, job, schedule, inputs)
        export.to_onnx(network, cls.embed(encoder, export.PROBE), job.folder / NETWORK)
        return {"encoder": name, **facts}

    def encode(self, stories: Stories) -> Sequences:
        return self.embed(self.encoder, stories)

    @cached_property
    def encoder(self) -> Any:
        from newstag.networks.loop import pick_device

        return self.load_encoder(self.bundle.folder / _ENCODER).to(pick_device(self.device))

    @property
    def in_torch(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        return 128
