"""The deal extractor's network, and what it is trained to do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from newstag.features.featurizer import ILGTE, SPECIAL_TERMS
from newstag.features.sequences import Sequences
from newstag.networks.layers import BiGRU, Spelling, max_over_steps, padding
from newstag.networks.loop import tensors

_POS_SIZE, _SPELLING_SIZE, _FLAGS = 12, 40, 6
_FORGET_NAME, _FORGET_WORD = 0.2, 0.03


class SpanTagger(nn.Module):
    def __init__(
        self, vectors: np.ndarray, tags: int, outputs: tuple[int, int, int], settings: Any
    ) -> None:
        super().__init__()
        states = 2 * settings.units
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=False)
        self.tags = nn.Embedding(tags, _POS_SIZE)
        self.spelling = Spelling(_SPELLING_SIZE)
        self.lower = BiGRU(vectors.shape[1] + _POS_SIZE + _SPELLING_SIZE + _FLAGS, settings.units)
        self.upper = BiGRU(states, settings.units)
        self.echo = nn.Linear(states, states, bias=False)
        self.dropout = nn.Dropout(settings.dropout)
        self.token_head, self.status_head, self.stage_head = (nn.Linear(states, n) for n in outputs)

    def forward(
        self, terms: Tensor, tags: Tensor, flags: Tensor, letters: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities of each token's tag, of the status, and of the kind of stage."""
        read = torch.cat(
            [self.words(self._forget(terms, flags)).float(), self.spelling(letters)], -1
        )
        inputs = torch.cat([self.dropout(read), self.tags(tags), flags], -1).transpose(0, 1)
        lower = self.lower(inputs, lengths)
        lower = self.dropout(lower + self.echo(self._other_uses(lower, letters, lengths)))
        states = lower + self.upper(lower, lengths)
        story = self.dropout(max_over_steps(states, lengths))
        tokens = self.token_head(self.dropout(states)).transpose(0, 1)
        return (
            tokens.log_softmax(-1),
            self.status_head(story).log_softmax(-1),
            self.stage_head(story).log_softmax(-1),
        )

    def _forget(self, terms: Tensor, flags: Tensor) -> Tensor:
        """Tomorrow's names will be unknown, so training hides some of today's."""
        if not self.training:
            return terms
        chance = _FORGET_WORD + _FORGET_NAME * flags[..., 0] * (1 - flags[..., 1] / 2)
        hidden = (torch.rand_like(chance) < chance) & (terms >= len(SPECIAL_TERMS))
        return terms.masked_fill(hidden, ILGTE)

    @staticmethod
    def _other_uses(states: Tensor, letters: Tensor, lengths: Tensor) -> Tensor:
        """The mean state of a word's other uses: a synopsis often explains a headline's name."""
        steps = torch.arange(letters.shape[1], device=letters.device)
        caseless = letters[..., :8].long() % 32
        key = (caseless * 32 ** torch.arange(8, device=letters.device)).sum(-1)
        same = (key[:, :, None] == key[:, None]) & (steps[:, None] != steps)
        same = (same & (steps < lengths[:, None])[:, None]).float()
        return (same @ states.transpose(0, 1) / same.sum(-1, keepdim=True).clamp(min=1)).transpose(
            0, 1
        )


Encoded = tuple[Sequences, np.ndarray]


class SpanTask:
    def __init__(self, train: Encoded, dev: Encoded | None) -> None:
        self._train, self._dev, self.lengths = train, dev, train[0].lengths

    def losses(self, network: nn.Module, rows: np.ndarray) -> Tensor:
        return self._compare(network, self._train, rows)[0]

    def score(self, network: nn.Module) -> tuple[float, str] | None:
        if not self._dev:
            return None
        batches = self._dev[0].batches(64)
        right = float(torch.cat([self._compare(network, self._dev, b)[1] for b in batches]).mean())
        return right, f"dev stories with every tag right {right:.1%}"

    @staticmethod
    def _compare(network: nn.Module, data: Encoded, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        answers, *inputs, tags, lengths = tensors(network, data[1][rows], *data[0].padded(rows))
        tokens, status, stage = network(*inputs, lengths)
        padded = padding(lengths, tags.shape[1]).T
        pairs = ((status, answers[:, 0]), (stage, answers[:, 1]))
        losses = sum(nn.functional.nll_loss(*pair, reduction="none") for pair in pairs)
        losses = losses - tokens.gather(2, tags[..., None])[..., 0].masked_fill(padded, 0).sum(1)
        return losses, ((tokens.argmax(-1) == tags) | padded).all(1).float()
