"""The fine-tuning layers of Hui (2020, sections 4.1 to 4.3), over a frozen encoder's vectors."""

import numpy as np
import torch
from torch import Tensor, nn


class DenseHead(nn.Module):
    """Pools a story's vectors into one, then 32 dense units and the softmax layer."""

    def __init__(self, vectors: np.ndarray, classes: int, units: int, dropout: float) -> None:
        super().__init__()
        # Encoders' outputs are small and off centre, which a layer this small learns slowly from.
        self.mean = nn.Buffer(torch.tensor(vectors.mean(0)))
        self.spread = nn.Buffer(torch.tensor(vectors.std(0).mean() + 1e-6))
        self.dropout = nn.Dropout(dropout)
        self.dense, self.head = nn.Linear(vectors.shape[1], units), nn.Linear(units, classes)
        self.add_pooling(vectors.shape[1])

    def add_pooling(self, size: int) -> None:
        pass

    def pool(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return vectors[:, 0]

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        pooled = self.pool((vectors - self.mean) / self.spread, lengths)
        features = self.dense(self.dropout(pooled)).relu()
        return self.head(features), features


class AttentionHead(DenseHead):
    """Self-attention weighs the sentences; missing ones are masked."""

    def add_pooling(self, size: int) -> None:
        self.query, self.key = nn.Linear(size, 16), nn.Linear(size, 16)
        self.position = nn.Parameter(torch.zeros(3))

    def pool(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        steps = torch.arange(vectors.shape[1], device=vectors.device)
        present = steps < lengths[:, None]
        affinity = self.query(vectors) @ self.key(vectors).transpose(1, 2) / 16
        weights = (affinity + self.position[steps]).masked_fill(~present[:, None], -1e4).softmax(-1)
        return ((weights @ vectors) * present[..., None]).sum(1) / lengths[:, None]


class ScalarMixHead(DenseHead):
    """ELMo's learned mix of its three layers (Peters et al. 2018, equation 1)."""

    def add_pooling(self, size: int) -> None:
        self.shares, self.gamma = nn.Parameter(torch.zeros(3)), nn.Parameter(torch.ones(1))

    def pool(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self.gamma * (self.shares.softmax(0)[:, None] * vectors).sum(1)
