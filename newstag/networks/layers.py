"""Layers that several networks share. None lets padding change a result."""

import torch
from torch import Tensor, nn

_BELOW_ANY_STATE = -1e4


def padding(lengths: Tensor, steps: int) -> Tensor:
    """(steps, rows), true beyond each row's end."""
    return torch.arange(steps, device=lengths.device)[:, None] >= lengths


def max_over_steps(states: Tensor, lengths: Tensor) -> Tensor:
    return (states + padding(lengths, states.shape[0])[..., None] * _BELOW_ANY_STATE).max(0)[0]


def _pick(states: Tensor, steps: Tensor) -> Tensor:
    """states[steps[..., row], row]"""
    rows = states.shape[1]
    flat = steps * rows + torch.arange(rows, device=steps.device)
    return nn.functional.embedding(flat, states.flatten(0, 1))


def _reverse(states: Tensor, lengths: Tensor) -> Tensor:
    steps = torch.arange(states.shape[0], device=lengths.device)[:, None]
    return _pick(states, (lengths - 1 - steps).clamp(min=0))


class BiGRU(nn.Module):
    """Over (steps, rows, inputs). Reversing each row trains faster on a CPU than packing does."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.ahead, self.back = nn.GRU(inputs, units), nn.GRU(inputs, units)

    def forward(self, inputs: Tensor, lengths: Tensor, pooling: str | None = None) -> Tensor:
        """Every step's states, or with `pooling` their "max" or the "last" of each direction."""
        ahead, back = self.ahead(inputs)[0], self.back(_reverse(inputs, lengths))[0]
        if pooling == "max":
            return torch.cat([max_over_steps(ahead, lengths), max_over_steps(back, lengths)], -1)
        if pooling == "last":
            return torch.cat([_pick(ahead, lengths - 1), _pick(back, lengths - 1)], -1)
        return torch.cat([ahead, _reverse(back, lengths)], -1)


class Spelling(nn.Module):
    """A vector for a word from its bytes: character embeddings, a convolution, max-pooling."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(256, 12, padding_idx=0)
        self.convolution = nn.Linear(3 * 12, size)

    def forward(self, letters: Tensor) -> Tensor:
        each = self.characters(letters.long())
        threes = torch.cat([each[:, :, :-2], each[:, :, 1:-1], each[:, :, 2:]], -1)
        return self.convolution(threes).max(2)[0].tanh()
