"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from newstag.errors import NewstagError
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.progress import Progress

_MASTERED = 0.03  # A loss below this teaches next to nothing.
_SORTED_BATCHES = 32
_STOPPING_ROWS = 1_500
_TOKENS_AT_ONCE = 2_048  # Of a transformer; keeps a base-size one within a 3 GB card.


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    momentum: float | None = None  # SGD with this momentum, instead of AdamW.
    patience: int = 3
    revisit: float = 1.0
    stop_on: str = "brier"
    last_epoch: int | None = None  # Stop here, without changing the learning rate's course.


class Task(Protocol):
    lengths: np.ndarray

    def losses(self, network: nn.Module, rows: np.ndarray) -> Tensor:
        """One loss a row."""

    def score(self, network: nn.Module) -> tuple[float, str] | None:
        """On held-out rows, higher being better, and the same in words."""


def seed_all(seed: int) -> None:
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    # Tiny gradients otherwise slow a CPU severalfold late in training.
    torch.set_flush_denormal(True)


def batch_for(rows: int, most: int) -> int:
    """Smaller batches on little data, so that an epoch still makes enough steps."""
    return min(most, max(4, rows // 40))


def pick_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    try:  # A card can be present, yet too old for this build of torch.
        return (torch.ones(1, device="cuda") + 1).device
    except (AssertionError, RuntimeError):
        if name == "cuda":
            raise NewstagError("torch finds no CUDA device that works. Use --device cpu.") from None
        return torch.device("cpu")


def mixed_precision(network: nn.Module) -> torch.autocast:
    """Bfloat16 trains a large network about three times as fast, where the hardware has it."""
    device = next(network.parameters()).device.type
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.autocast(device, torch.bfloat16, native and getattr(network, "is_large", False))


def tensors(network: nn.Module, *arrays: np.ndarray) -> list[Tensor]:
    device = next(network.parameters()).device
    return [torch.from_numpy(array).to(device) for array in arrays]


def _batches(
    rows: np.ndarray, lengths: np.ndarray, size: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Shuffled batches of like length, so that little time goes on padding."""
    rows = random.permutation(rows)
    pools = np.array_split(rows, math.ceil(len(rows) / (size * _SORTED_BATCHES)))
    batches = [
        batch
        for pool in pools
        for batch in np.array_split(
            pool[np.argsort(lengths[pool], kind="stable")], math.ceil(len(pool) / size)
        )
    ]
    return (batches[index] for index in random.permutation(len(batches)))


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    weights = [each for each in network.parameters() if each.requires_grad]
    if schedule.momentum is not None:
        return torch.optim.SGD(weights, schedule.learning_rate, schedule.momentum, fused=True)
    return torch.optim.AdamW(weights, schedule.learning_rate, fused=True)


def fit(
    network: nn.Module, task: Task, schedule: Schedule, seed: int, device: str, progress: Progress
) -> dict[str, Any]:
    """Trains in place, and leaves the network on the CPU with its best epoch's weights."""
    network.to(pick_device(device))
    optimizer = _optimizer(network, schedule)
    random = np.random.default_rng(seed)
    losses = np.full(len(task.lengths), np.inf)
    best_score, best_epoch, best_weights = -np.inf, 0, None
    for epoch in range(schedule.last_epoch or schedule.epochs):
        chosen = np.flatnonzero(
            (losses > _MASTERED) | (random.random(len(losses)) < schedule.revisit)
        )
        if not len(chosen):
            break
        network.train()
        seen = 0
        with progress.task(f"Epoch {epoch + 1} of {schedule.epochs}", len(chosen)) as advance:
            for rows in _batches(chosen, task.lengths, schedule.batch_size, random):
                done = (epoch + (seen + len(rows) / 2) / len(chosen)) / schedule.epochs
                for group in optimizer.param_groups:  # A short warm-up, then linear decay.
                    group["lr"] = schedule.learning_rate * min(done / 0.04, (1 - done) / 0.96)
                losses[rows] = _step(network, task, rows, optimizer)
                seen += len(rows)
                advance(len(rows))
        if not np.isfinite(losses).all():
            raise NewstagError("Training diverged. Try a lower --set learning_rate.")
        with torch.no_grad():
            score, in_words = task.score(network.eval()) or (epoch, "no dev rows")
        progress.note(f"Epoch {epoch + 1}: loss {losses.mean():.3f}, {in_words}")
        if score > best_score:
            best_score, best_epoch = score, epoch + 1
            best_weights = {k: v.to("cpu", copy=True) for k, v in network.state_dict().items()}
        elif epoch + 1 - best_epoch >= schedule.patience:
            break
    network.cpu().eval()
    if best_weights:
        network.load_state_dict(best_weights)
    return {"best epoch": best_epoch}


def _step(
    network: nn.Module, task: Task, rows: np.ndarray, optimizer: torch.optim.Optimizer
) -> np.ndarray:
    optimizer.zero_grad()
    tokens = len(rows) * task.lengths[rows].max()
    pieces = math.ceil(tokens / _TOKENS_AT_ONCE) if getattr(network, "is_large", False) else 1
    losses = []
    for piece in np.array_split(rows, min(pieces, len(rows))):
        losses.append(task.losses(network, piece))
        (losses[-1].sum() / len(rows)).backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    optimizer.step()
    if constrain := getattr(network, "constrain", None):
        constrain()
    return torch.cat(losses).detach().cpu().numpy()


@dataclass
class _Classification:
    inputs: Sequences
    targets: np.ndarray
    dev: tuple[Sequences, np.ndarray] | None
    stop_on: str

    def __post_init__(self) -> None:
        self.lengths = self.inputs.lengths

    def losses(self, network: nn.Module, rows: np.ndarray) -> Tensor:
        targets, *inputs = tensors(network, self.targets[rows], *self.inputs.padded(rows))
        with mixed_precision(network):
            predicted = network(*inputs)[0].float().log_softmax(-1)
        return nn.functional.kl_div(predicted, targets, reduction="none").sum(-1)

    def score(self, network: nn.Module) -> tuple[float, str] | None:
        if not self.dev:
            return None
        inputs, targets = self.dev
        predicted = predict(network, inputs)[0].softmax(-1).numpy()
        accuracy = (predicted.argmax(1) == targets.argmax(1)).mean()
        brier = ((predicted - targets) ** 2).sum(1).mean()
        return accuracy if self.stop_on == "accuracy" else -brier, f"dev accuracy {accuracy:.1%}"


@torch.no_grad()
def predict(network: nn.Module, inputs: Sequences) -> list[Tensor]:
    """Each of the network's outputs for all the sequences, in their order."""
    batches = list(inputs.batches(32))
    with mixed_precision(network):
        outputs = [network(*tensors(network, *inputs.padded(rows))) for rows in batches]
    order = np.argsort(np.concatenate(batches))
    return [torch.cat(output).float().cpu()[order] for output in zip(*outputs, strict=True)]


def fit_classifier(
    network: nn.Module,
    encode: Callable[[Stories], Sequences],
    job: Any,
    schedule: Schedule,
    inputs: Sequences | None = None,
) -> dict[str, Any]:
    """For a network whose `forward` gives (logits, features), on an architecture's `Job`.

    `inputs` are the training stories, if they are already encoded.
    """
    dev = None
    if job.earlier:
        schedule = replace(schedule, last_epoch=job.earlier.manifest["training"]["best epoch"])
    if job.dev:
        rows = job.dev.take(np.random.default_rng(0).permutation(len(job.dev))[:_STOPPING_ROWS])
        dev = encode(rows.stories), rows.targets
    targets = job.train.targets.astype(np.float32)
    task = _Classification(inputs or encode(job.train.stories), targets, dev, schedule.stop_on)
    return fit(network, task, schedule, job.seed, job.device, job.progress)
