"""The options of `newstag train`, and whether they fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from newstag.architectures import architecture
from newstag.architectures.settings import Settings
from newstag.dataset import Dataset
from newstag.errors import UsageError
from newstag.features.stories import Stories

EXTRACTOR = "deal-spans"


def trainable(name: str) -> Any:
    """An architecture's class, or the deal extractor's, which is trained the same way."""
    if name == EXTRACTOR:
        from newstag.deals.extractor import Extractor

        return Extractor
    return architecture(name)


@dataclass
class Plan:
    arch: str | None = None  # None chooses by validation, or with `sources` adapts that model.
    settings: Mapping[str, Any] = field(default_factory=dict)
    dev: Dataset | None = None
    sources: Sequence[str | Path] = ()
    vectors: Path | None = None
    encoder: str | None = None
    teacher: str | Path | None = None
    unlabelled: Stories | None = None
    dictionary: str | None = None
    pos_tagger: Path | None = None
    refit: bool = False
    offline: bool = False
    seed: int = 0
    device: str = "auto"
    force: bool = False
    command: str | None = None

    def __post_init__(self) -> None:
        if self.sources and not self.arch:
            self.arch = "correction"

    def parsed_settings(self) -> tuple[Settings, dict[str, Settings]]:
        """The architecture's own, and those of a cascade's stages (--set ngram.c=5)."""
        by_owner: dict[str, dict[str, Any]] = {"": {}}
        for key, value in self.settings.items():
            owner, _, name = key.rpartition(".")
            by_owner.setdefault(owner, {})[name] = value
        own = trainable(self.arch or "ngram").Settings.parse(by_owner.pop(""))
        for stage in set(by_owner) - set(getattr(own, "stages", "").split(",")):
            raise UsageError(f"--set: '{stage}' is not a stage that this run trains.")
        return own, {name: architecture(name).Settings.parse(s) for name, s in by_owner.items()}

    def check(self) -> None:
        if not self.arch and (self.settings or self.encoder or self.vectors or self.refit):
            raise UsageError(
                "--set, --encoder, --vectors and --refit need --arch. `newstag models` lists them."
            )
        if self.sources and "stages" in self.settings:
            raise UsageError("Give a cascade its stages with either --from or --set stages.")
        self.parsed_settings()
        chosen = trainable(self.arch) if self.arch else None
        options = chosen.options if chosen else ()
        given = {"from": self.sources, "vectors": self.vectors, "encoder": self.encoder}
        for option in (name for name, value in given.items() if value and name not in options):
            raise UsageError(f"--arch {self.arch} does not use --{option}.")
        if getattr(chosen, "needs_source", False) and not self.sources:
            raise UsageError(f"--arch {self.arch} needs --from MODEL, the model to build on.")
        if len(self.sources) > 1 and self.arch != "cascade":
            raise UsageError("Only --arch cascade takes more than one --from.")
        if self.teacher and (self.arch == EXTRACTOR or getattr(chosen, "cross_validates", True)):
            raise UsageError("--teacher needs the --arch of a student, such as ngram or rnn-plus.")
        if (self.dictionary or self.pos_tagger) and self.arch not in (
            "rnn-plus",
            "cascade",
            EXTRACTOR,
        ):
            raise UsageError("--dictionary and --pos-tagger are for --arch rnn-plus.")
        if self.vectors and not self.vectors.is_file():
            raise UsageError(f"--vectors: there is no file {self.vectors}.")
