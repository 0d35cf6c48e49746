"""`newstag featurize`: what a model's RNN-Plus reads of each record."""

from pathlib import Path

from newstag.annotator import Annotations, Annotator
from newstag.architectures.rnn_plus import open_featurizer
from newstag.bundle import Bundle
from newstag.errors import UsageError
from newstag.features.stories import Stories
from newstag.records.blocks import to_json
from newstag.records.fields import Fields


class FeatureWriter(Annotator):
    batch_size = 1024

    def __init__(self, model: str | Path, fields: Fields) -> None:
        self.bundle, self.fields = Bundle.open(model), fields
        if not (network := self.bundle.find("rnn-plus")):
            raise UsageError(f"featurize shows what RNN-Plus reads, and {model} has none in it.")
        self._featurizer = open_featurizer(network)

    def annotate_stories(self, stories: Stories) -> Annotations:
        return Annotations(list(map(to_json, self._featurizer.describe(stories))), [])
