"""Rebuilds the shipped models from the corpus: python -m recipes.rebuild DATA [MODEL...]"""

import argparse
import re
import shutil
from functools import cached_property
from pathlib import Path

from newstag import shipped
from newstag.architectures.english import freeze_english
from newstag.architectures.vocabulary import WordVectors
from newstag.bundle import Bundle
from newstag.cli.terminal import TerminalProgress
from newstag.dataset import Dataset
from newstag.features.stories import Stories
from newstag.records.fields import Fields
from newstag.training.fitting import describe
from newstag.training.plan import Plan
from newstag.training.trainer import train
from recipes.corpus import deal_records, read, training_records

CARDS = Path(__file__).parent / "cards"
ORDER = ("english", "transformer", "fast", "rnn-plus", "default", "deal-spans")


class Recipes:
    def __init__(self, data: Path, models: Path, work: Path, progress) -> None:
        self.data, self.models, self.work, self.progress = data, models, work, progress
        self.glove = data / "glove/glove.6B.50d.txt.gz"

    @cached_property
    def labelled(self) -> Dataset:
        return Dataset.of(training_records(self.data))

    @cached_property
    def dev(self) -> Dataset:
        """Rich in deals, and an ordinary feed: thresholds and calibration must suit both."""
        return Dataset.of(read(self.data, "news/dev") + read(self.data, "news/feed-dev"))

    @cached_property
    def unlabelled(self) -> Stories:
        return Stories.clean(*Fields().pick(read(self.data, "news/unlabelled")))

    def fit(self, folder: Path, arch: str, settings: dict, data: Dataset | None = None, **options):
        shutil.rmtree(folder, ignore_errors=True)
        plan = Plan(arch, settings, self.dev, **options)
        return train(data or self.labelled, folder, plan, self.progress).folder

    @cached_property
    def distilled(self) -> dict:
        """The teacher is the transformer, spared the stories that an n-gram model is sure of."""
        stages = [self.models / "fast", self.models / "transformer"]
        teacher = self.fit(self.work / "teacher", "cascade", {"max_loss": 0.1}, sources=stages)
        return {"teacher": teacher, "unlabelled": self.unlabelled}

    def build(self, name: str) -> None:
        folder, models = self.models / name, self.models
        match name:
            case "english":
                texts = self.labelled.stories.texts() + self.unlabelled.texts()
                words = re.findall(r"[^\W\d_]+", " ".join(texts).lower())
                candidates = WordVectors.load(self.glove).words + words
                freeze_english(folder, candidates, "en", self.data / "nltk_data")
            case "transformer":
                settings = {"epochs": 3, "revisit": 0.25, "max_tokens": 80, "learning_rate": 7e-5}
                self.fit(folder, name, settings, encoder="intfloat/e5-small-v2")
            case "fast":
                self.fit(folder, "ngram", {})  # Distilling gained it nothing on dev.
            case "rnn-plus":
                settings = {"epochs": 5, "batch_size": 128, "revisit": 0.3, "dropout": 0.15}
                self.fit(folder, name, settings, vectors=self.glove, **self.distilled)
            case "default":
                stages = [models / "fast", models / "rnn-plus", models / "transformer"]
                self.fit(folder, "cascade", {"max_loss": 0.1}, sources=stages)
            case "deal-spans":
                self.fit(folder, name, {}, Dataset.of(deal_records(self.data)), vectors=self.glove)
        self.ship(name)

    def ship(self, name: str) -> None:
        """Completes its card, and drops the copies of its parts, which lie beside it."""
        folder = self.models / name
        inside = [bundle.name for bundle in Bundle(folder).walk()]
        cards = [
            CARDS / f"{each}.md"
            for each in dict.fromkeys([*["corpus"] * (name != "english"), *inside])
        ]
        data = "\n".join(card.read_text("utf-8") for card in cards if card.exists()).strip()
        facts = {"data": data, "command": f"python -m recipes.rebuild DATA {name}"}
        for part in describe(folder, facts).parts:
            shutil.rmtree(folder / part)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder (see docs/results.md)")
    parser.add_argument("models", nargs="*", help=f"some of {', '.join(ORDER)}; else all")
    args = parser.parse_args()
    recipes = Recipes(args.data, shipped.MODELS, Path("build/rebuild"), TerminalProgress())
    for name in sorted(args.models or ORDER, key=ORDER.index):
        recipes.build(name)


if __name__ == "__main__":
    main()
