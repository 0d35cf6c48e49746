"""ELMo's bidirectional language model (Peters et al. 2018), from AllenAI's released files."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor, nn

from newstag.errors import InputError

OPTIONS, WEIGHTS = "options.json", "weights.hdf5"
_BEGIN_SENTENCE, _END_SENTENCE, _BEGIN_WORD, _END_WORD, _PADDING = range(256, 261)

State = tuple[Tensor, Tensor]


def find_files(folder: Path) -> tuple[Path, Path]:
    """The options and the weights, under the names that they are released with too."""
    found = [sorted(folder.glob(f"*{name}")) for name in (OPTIONS, WEIGHTS)]
    if any(len(paths) != 1 for paths in found):
        raise InputError(f"--encoder must be a folder with one ELMo {OPTIONS} and one {WEIGHTS}.")
    return found[0][0], found[1][0]


def _frozen(array: Any) -> nn.Parameter:
    return nn.Parameter(torch.tensor(np.array(array), dtype=torch.float32), requires_grad=False)


class _Dense(nn.Module):
    def __init__(self, weight: Any, bias: Any) -> None:
        super().__init__()
        self.weight, self.bias = _frozen(weight), _frozen(bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight + self.bias


class CharacterCnn(nn.Module):
    """A word's vector from its bytes: convolutions, highways, and a projection."""

    def __init__(self, options: dict[str, Any], file: h5py.File) -> None:
        super().__init__()
        self.width, self.activation = options["max_characters_per_token"], options["activation"]
        self.characters = _frozen(file["char_embed"])
        kernels = range(len(options["filters"]))
        self.kernels = nn.ParameterList(_frozen(file[f"CNN/W_cnn_{k}"][0].T) for k in kernels)
        self.biases = nn.ParameterList(_frozen(file[f"CNN/b_cnn_{k}"]) for k in kernels)
        highways = [file[f"CNN_high_{k}"] for k in range(options["n_highway"])]
        self.transforms = nn.ModuleList(
            _Dense(h["W_transform"], h["b_transform"]) for h in highways
        )
        self.gates = nn.ModuleList(_Dense(h["W_carry"], h["b_carry"]) for h in highways)
        self.projection = _Dense(file["CNN_proj/W_proj"], file["CNN_proj/b_proj"])

    def forward(self, words: list[tuple[int, ...]]) -> Tensor:
        spelled = [[_BEGIN_WORD, *word[: self.width - 2], _END_WORD] for word in words]
        padded = [word + [_PADDING] * (self.width - len(word)) for word in spelled]
        embedded = self.characters[torch.tensor(padded, device=self.characters.device)].transpose(
            1, 2
        )
        filters = zip(self.kernels, self.biases, strict=True)
        pooled = torch.cat([nn.functional.conv1d(embedded, *f).amax(2) for f in filters], 1)
        vectors = getattr(torch, {"relu": "relu", "tanh": "tanh"}[self.activation])(pooled)
        for transform, gate in zip(self.transforms, self.gates, strict=True):
            vectors = torch.lerp(vectors, transform(vectors).relu(), gate(vectors).sigmoid())
        return self.projection(vectors)


class ProjectedLstm(nn.Module):
    """One direction of one layer, with its cell and its projection clipped."""

    def __init__(self, options: dict[str, Any], cell: h5py.Group) -> None:
        super().__init__()
        weights = cell["W_0"][...]
        inputs = len(weights) - options["projection_dim"]
        self.from_input, self.from_state = (
            _Dense(weights[:inputs], cell["B"]),
            _frozen(weights[inputs:]),
        )
        self.projection = _frozen(cell["W_P_0"])
        self.cell_clip, self.projection_clip = options["cell_clip"], options["proj_clip"]

    def forward(self, inputs: Tensor, lengths: Tensor, state: State | None) -> tuple[Tensor, State]:
        cells, size = self.projection.shape
        output, cell = state or (
            inputs.new_zeros(len(inputs), size),
            inputs.new_zeros(len(inputs), cells),
        )
        outputs = []
        for step, incoming in enumerate(self.from_input(inputs).unbind(1)):
            # TensorFlow's order of gates, and its forget bias of 1.
            enter, candidate, forget, emit = (incoming + output @ self.from_state).chunk(4, 1)
            new_cell = (forget + 1).sigmoid() * cell + enter.sigmoid() * candidate.tanh()
            new_cell = new_cell.clamp(-self.cell_clip, self.cell_clip)
            new_output = (emit.sigmoid() * new_cell.tanh()) @ self.projection
            new_output = new_output.clamp(-self.projection_clip, self.projection_clip)
            running = (step < lengths)[:, None]
            output, cell = new_output.where(running, output), new_cell.where(running, cell)
            outputs.append(output)
        return torch.stack(outputs, 1), (output, cell)


class Elmo(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        options_path, weights_path = find_files(folder)
        try:
            options = json.loads(options_path.read_bytes())
            with h5py.File(weights_path) as file:
                self.words = CharacterCnn(options["char_cnn"], file)
                self.lstms = nn.ModuleList(
                    ProjectedLstm(
                        options["lstm"], file[f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"]
                    )
                    for way in (0, 1)
                    for layer in (0, 1)
                )
            self.skip = options["lstm"]["use_skip_connections"]
        except (OSError, KeyError, ValueError) as error:
            raise InputError(
                f"{folder} does not hold ELMo as AllenAI released it: {error}"
            ) from None

    @torch.no_grad()
    def forward(
        self, sentences: list[list[str]], carried: dict[int, State] | None = None
    ) -> list[Tensor]:
        """For each sentence, (3 layers, tokens, both directions).

        Each starts afresh, unless `carried` keeps the LSTM states from call to call.
        """
        carried = {} if carried is None else carried
        index: dict[tuple[int, ...], int] = {(_BEGIN_SENTENCE,): 0, (_END_SENTENCE,): 1}
        rows = [
            [0, *(index.setdefault(tuple(t.encode()), len(index)) for t in s), 1] for s in sentences
        ]
        vectors = self.words(list(index))
        lengths = torch.tensor([len(row) for row in rows], device=vectors.device)
        directions = []
        for way, order in enumerate((1, -1)):
            layers = [nn.utils.rnn.pad_sequence([vectors[row[::order]] for row in rows], True)]
            for at in (2 * way, 2 * way + 1):
                states, carried[at] = self.lstms[at](layers[-1], lengths, carried.get(at))
                layers.append(states + layers[-1] if self.skip and at % 2 else states)
            directions.append(torch.stack(layers, 1))
        return [
            torch.cat([ahead[:, 1 : len(row) - 1], back[:, 1 : len(row) - 1].flip(1)], -1)
            for row, ahead, back in zip(rows, *directions, strict=True)
        ]
