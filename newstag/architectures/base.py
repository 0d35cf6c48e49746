"""The interface that every architecture has: it fits, gives probabilities, and gives features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from newstag.architectures.calibration import Calibration
from newstag.architectures.runtime import NETWORK, Graph
from newstag.architectures.settings import Settings
from newstag.bundle import Bundle
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.labels import LABEL_OF_EVENT
from newstag.progress import Progress


@dataclass(frozen=True)
class Classes:
    """What a model tells apart: the labels themselves, or finer events within them."""

    label_of: Mapping[str, str]

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.label_of)

    @cached_property
    def labels(self) -> list[str]:
        return sorted(set(self.label_of.values()))

    @property
    def are_events(self) -> bool:
        return self.names != self.labels

    def has_event(self, name: str) -> bool:
        """A label that a user added to a model of events has none."""
        return self.are_events and name in LABEL_OF_EVENT

    @cached_property
    def membership(self) -> np.ndarray:
        """Class probabilities times this matrix are label probabilities."""
        owners = np.array([self.labels.index(self.label_of[name]) for name in self.names])
        return np.eye(len(self.labels))[owners]

    def __len__(self) -> int:
        return len(self.label_of)


@dataclass
class Examples:
    stories: Stories
    targets: np.ndarray  # A distribution over the classes for each story: one-hot, or a teacher's.

    def __len__(self) -> int:
        return len(self.stories)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(self.stories + other.stories, np.vstack([self.targets, other.targets]))

    def with_names(self, classes: Classes) -> "Examples":
        """To a pre-trained encoder, a label's own name is one more example of it."""
        names = Stories.clean([name.replace("_", " ") for name in classes.names])
        return self + Examples(names, np.eye(len(classes)))

    def take(self, rows: Iterable[int]) -> "Examples":
        rows = list(rows)
        return Examples(self.stories.take(rows), self.targets[rows])


@dataclass
class Job:
    """All that `fit` is given. `dev` is None when the data is too small to split."""

    folder: Path
    classes: Classes
    train: Examples
    dev: Examples | None
    settings: Any
    seed: int = 0
    device: str = "auto"
    vectors: Path | None = None
    encoder: str | None = None
    english: Bundle | None = None
    sources: Sequence["Model"] = ()
    progress: Progress = field(default_factory=Progress)
    # Trains another architecture on the same data, into a part of this bundle.
    train_part: Callable[..., "Model"] | None = None
    part_settings: Mapping[str, Settings] = field(default_factory=dict)
    # The same model as validated before its dev rows joined `train`. Its calibration is kept.
    earlier: Bundle | None = None

    def cross_validated(
        self, rows: np.ndarray, logits: np.ndarray, calibration: Calibration
    ) -> dict[str, Any]:
        """The facts that `fit` returns when it has tested training rows out of fold."""
        if not len(rows):
            return {}
        facts = self.accuracy(calibration.apply([logits]), self.train.targets[rows])
        return {"calibrated": True, "calibration": calibration, **facts}

    def accuracy(self, probabilities: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
        """Of the labels, as facts for the card."""
        said, truth = (
            (each @ self.classes.membership).argmax(1) for each in (probabilities, targets)
        )
        return {"dev rows": len(truth), "dev accuracy": round((said == truth).mean(), 4)}

    def compute(
        self, title: str, ask: Callable[[Stories], np.ndarray], stories: Stories
    ) -> np.ndarray:
        """`ask` over many stories, showing progress."""
        with self.progress.task(title, len(stories)) as advance:

            def counted(batch: Stories) -> np.ndarray:
                answer = ask(batch)
                advance(len(batch))
                return answer

            return in_batches(counted, stories, max(64, min(4096, len(stories) // 40)))


class Model(ABC):
    """`fit` writes files; an instance reads them, and nothing heavy until it is first asked."""

    Settings: ClassVar[type[Settings]]
    options: ClassVar[tuple[str, ...]] = ()  # Which of vectors, encoder and from `fit` reads.
    calibrates_itself: ClassVar[bool] = False
    needs_source: ClassVar[bool] = False
    cross_validates: ClassVar[bool] = False  # Then no dev rows are held out for it.

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.bundle, self.device = bundle, device
        self.settings: Any = self.Settings(**bundle.manifest["settings"])
        self.classes = Classes(bundle.manifest["classes"])
        self.calibration = Calibration(**bundle.manifest["calibration"])

    @classmethod
    @abstractmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        """Writes the model into `job.folder`. Returns facts for its card."""

    @abstractmethod
    def logits(self, stories: Stories) -> np.ndarray:
        """Uncalibrated scores, a row a story."""

    @abstractmethod
    def features(self, stories: Stories) -> np.ndarray:
        """What the last layer reads, for a new head to be fitted on."""

    def probabilities(self, stories: Stories) -> np.ndarray:
        return self.calibration.apply([self.logits(stories)])

    def decide(self, stories: Stories) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and for each story which of `deciders` gave them."""
        return self.probabilities(stories), np.zeros(len(stories), int)

    @property
    def deciders(self) -> list[Callable[[Stories], np.ndarray]]:
        return [self.probabilities]

    @property
    def feature_model(self) -> "Model":
        """The least of this model that gives its `features`."""
        return self

    @property
    def multilingual(self) -> bool:
        return False

    @property
    def in_torch(self) -> bool:
        """Then it spreads over cores by threads, and must not be forked."""
        return False

    @property
    def batch_size(self) -> int:
        """Enough stories to keep it efficient, few enough to keep it responsive."""
        return 1024


class ExportedModel(Model):
    """A torch network, run from ONNX. It gives its logits and its features in one pass."""

    rows_a_call: ClassVar[int] = 64

    @abstractmethod
    def encode(self, stories: Stories) -> Sequences:
        """The network's inputs."""

    def logits(self, stories: Stories) -> np.ndarray:
        return self._graph.run(self.encode(stories), self.rows_a_call)[0]

    def features(self, stories: Stories) -> np.ndarray:
        return self._graph.run(self.encode(stories), self.rows_a_call)[1]

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.bundle.folder / NETWORK)


def in_batches(compute: Callable[[Stories], np.ndarray], stories: Stories, size: int) -> np.ndarray:
    """`compute` over many stories in bounded memory."""
    return np.concatenate(list(map(compute, stories.batches(size))))
