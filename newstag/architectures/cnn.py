"""Kim's CNN on GloVe (Wei and Chen 2018, section 3.4)."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from newstag.architectures.base import ExportedModel, Job
from newstag.architectures.english import read_words, write_words
from newstag.architectures.runtime import NETWORK
from newstag.architectures.settings import Settings, setting
from newstag.architectures.vocabulary import VOCABULARY, WordVectors
from newstag.features.kim import kim_words
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories

_BLANK, _UNKNOWN = 0, 1
_MARGIN = [_BLANK] * 2  # On each side, so that the widest filter fits a text of one word.
_COMMON_WORDS = 30_000  # The target of a transfer uses words that its source does not.


@dataclass(frozen=True)
class CnnSettings(Settings):
    presets = {
        "source": {
            "optimizer": "adam",
            "learning_rate": 2e-3,
            "word_dropout": 0.2,
            "epochs": 5,
            "max_words": 600,
        }
    }

    max_words: int = setting(300, "words read of each story", low=1)
    maps: int = setting(100, "feature maps of each width (3, 4 and 5)", low=1, high=4096)
    dropout: float = setting(0.5, "on the pooled features", high=0.9)
    word_dropout: float = setting(0.0, "share of words hidden in training", high=0.9)
    max_norm: float = setting(3.0, "limit on the L2 norm of each class's weights")
    epochs: int = setting(10, "passes; the best on validation is kept", low=1)
    optimizer: str = setting("sgd", "adam moves rare words further", of=("sgd", "adam"))
    learning_rate: float = setting(0.1, "the peak rate; use 2e-3 with adam")
    momentum: float = setting(0.9, "SGD's momentum", high=0.999)
    batch_size: int = setting(50, "most rows a step", low=1)


def _encode(index: dict[str, int], stories: Stories, max_words: int) -> Sequences:
    rows = ([index.get(w, _UNKNOWN) for w in kim_words(t)[:max_words]] for t in stories.texts())
    return Sequences.of([[*_MARGIN, *(row or [_UNKNOWN]), *_MARGIN] for row in rows])


class Cnn(ExportedModel):
    """Kim's convolutional network on word vectors: Wei and Chen's source model."""

    Settings = CnnSettings
    options = ("vectors",)

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        from newstag.networks import export, loop
        from newstag.networks.cnn import KimCnn

        s = job.settings
        counts = Counter(chain.from_iterable(map(kim_words, job.train.stories.texts())))
        source = WordVectors.load(job.vectors)
        words = source.random(["BLANK", "UNK"], job.seed + 1)
        words += source.covering(counts, _COMMON_WORDS, 2, 2, job.seed)
        words.vectors[_BLANK] = 0
        write_words(job.folder / VOCABULARY, words.words)
        index = {word: row for row, word in enumerate(words.words)}

        def encode(stories: Stories) -> Sequences:
            return _encode(index, stories, s.max_words)

        loop.seed_all(job.seed)
        network = KimCnn(words.vectors, len(job.classes), s)
        batch = loop.batch_for(len(job.train), s.batch_size)
        rate = s.learning_rate * batch / s.batch_size
        momentum = s.momentum if s.optimizer == "sgd" else None
        schedule = loop.Schedule(s.epochs, batch, rate, momentum, s.epochs, stop_on="accuracy")
        facts = loop.fit_classifier(network, encode, job, schedule)
        export.to_onnx(network, encode(export.PROBE), job.folder / NETWORK)
        return {"words": len(index), **facts}

    def encode(self, stories: Stories) -> Sequences:
        return _encode(self._index, stories, self.settings.max_words)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(read_words(self.bundle.folder / VOCABULARY))}
