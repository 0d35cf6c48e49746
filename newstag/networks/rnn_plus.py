"""The network of RNN-Plus (Hui 2020, exhibit 3)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from newstag.features.featurizer import FLAGS, ILGTE
from newstag.networks.layers import BiGRU, Spelling

_DENSE_UNITS, _POS_SIZE = 30, 8


class RnnPlusNetwork(nn.Module):
    def __init__(self, vectors: np.ndarray, tags: int, classes: int, settings: Any) -> None:
        super().__init__()
        size, self.pooling = vectors.shape[1], settings.pooling
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=False)
        self.spelling = Spelling(size) if settings.characters else None
        self.word_gru = BiGRU(size, settings.word_units)
        self.word_dense = nn.Linear(2 * settings.word_units, _DENSE_UNITS)
        self.has_context = settings.context_units > 0
        if self.has_context:
            self.tags = nn.Embedding(tags, _POS_SIZE)
            self.context_gru = BiGRU(_POS_SIZE + len(FLAGS), settings.context_units)
            self.context_dense = nn.Linear(2 * settings.context_units, _DENSE_UNITS)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(_DENSE_UNITS * (1 + self.has_context), classes)

    def forward(
        self, terms: Tensor, tags: Tensor, flags: Tensor, *rest: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`rest` is the letters, if words are spelled, and then the lengths."""
        terms, lengths = terms.T, rest[-1]
        words = self.words(terms).float()
        if self.spelling:
            spelled = self.spelling(rest[0]).transpose(0, 1)
            words = torch.where((terms <= ILGTE)[..., None], spelled, words)
        word_states = self.word_gru(self.dropout(words), lengths, self.pooling)
        merged = self.word_dense(self.dropout(word_states)).relu()
        if self.has_context:
            context = torch.cat([self.tags(tags.T), flags.transpose(0, 1)], -1)
            context_states = self.context_gru(context, lengths, self.pooling)
            merged = torch.cat([merged, self.context_dense(context_states).relu()], -1)
        return self.head(merged), merged
