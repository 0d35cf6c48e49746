"""Hui's (2020, section 4.1) ELMo+Dense."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import Job, in_batches
from newstag.architectures.frozen import FrozenEncoderModel
from newstag.errors import UsageError
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.features.tokens import split_chunk

_TOKENS, _LAYERS = 50, 3


class ElmoDense(FrozenEncoderModel):
    """Hui's ELMo+Dense: frozen ELMo from a folder, averaged over 50 tokens, and 32 dense units."""

    head = "ScalarMixHead"

    @staticmethod
    def copy_encoder(job: Job, folder: Path) -> str:
        from newstag.networks.elmo import OPTIONS, WEIGHTS, find_files

        if not (name := job.encoder):
            raise UsageError(f"elmo-dense needs --encoder, a folder with {OPTIONS} and {WEIGHTS}.")
        folder.mkdir()
        for path, copy in zip(find_files(Path(name)), (OPTIONS, WEIGHTS), strict=True):
            shutil.copyfile(path, folder / copy)
        return name

    @staticmethod
    def load_encoder(folder: Path) -> Any:
        from newstag.networks.elmo import Elmo

        return Elmo(folder)

    @staticmethod
    def embed(encoder: Any, stories: Stories) -> Sequences:
        """The paper does not say how tokens are pooled. The mean commutes with the scalar mix,
        so three vectors a story are all that training has to keep."""

        def layer_means(batch: Stories) -> np.ndarray:
            tokens = [
                [token for chunk in text.split() for token in split_chunk(chunk)][:_TOKENS] or ["."]
                for text in batch.texts()
            ]
            return np.concatenate([layers.mean(1).cpu().numpy() for layers in encoder(tokens)])

        return Sequences((in_batches(layer_means, stories, 32),), np.full(len(stories), _LAYERS))
