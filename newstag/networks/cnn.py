"""Kim's (2014) CNN, as Wei and Chen (2018, sections 2 and 3.4) use it."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

WIDTHS = (3, 4, 5)


class KimCnn(nn.Module):
    def __init__(self, vectors: np.ndarray, classes: int, settings: Any) -> None:
        super().__init__()
        maps, self.max_norm = settings.maps, settings.max_norm
        self.words = nn.Embedding.from_pretrained(
            torch.tensor(vectors), freeze=False, padding_idx=0
        )
        self.filters = nn.ModuleList(nn.Conv1d(vectors.shape[1], maps, width) for width in WIDTHS)
        self.dropout, self.word_dropout = nn.Dropout(settings.dropout), settings.word_dropout
        self.head = nn.Linear(maps * len(WIDTHS), classes)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if self.training and self.word_dropout:
            words = words * (torch.rand(words.shape, device=words.device) > self.word_dropout)
        embedded = self.words(words).float()
        pooled = [self._max_over_time(filters, embedded, lengths) for filters in self.filters]
        features = torch.cat(pooled, 1).relu()
        return self.head(self.dropout(features)), features

    def _max_over_time(self, filters: Any, embedded: Tensor, lengths: Tensor) -> Tensor:
        width, (rows, steps, _) = filters.kernel_size[0], embedded.shape
        at = partial(torch.arange, device=embedded.device)
        with torch.no_grad():
            maps = filters(embedded.transpose(1, 2))
            maps -= 1e4 * (at(maps.shape[2]) + width > lengths[:, None])[:, None]
            if not self.training:
                return maps.amax(2)
            starts = maps.max(2)[1] + steps * at(rows)[:, None]
        # Only the winning windows get a gradient. Redoing just those halves the training time.
        windows = embedded.flatten(0, 1).index_select(
            0, (starts.T[..., None] + at(width)).flatten()
        )
        kernels = filters.weight.transpose(1, 2).flatten(1)[:, None]
        scores = kernels @ windows.view(len(kernels), rows, -1).transpose(1, 2)
        return scores[:, 0].T + filters.bias

    @torch.no_grad()
    def constrain(self) -> None:
        """Max-norm, after each step."""
        self.head.weight.renorm_(2, 0, self.max_norm)
