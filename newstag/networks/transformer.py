"""A Hugging Face encoder, mean-pooled into a linear head."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from newstag.errors import NewstagError
from newstag.progress import Progress


class EncoderClassifier(nn.Module):
    is_large = True

    def __init__(self, encoder: Any, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(encoder.config.hidden_size, classes)
        # Most rows would get no gradient, and moving the others strands unseen words.
        encoder.get_input_embeddings().requires_grad_(False)

    def forward(self, tokens: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Without `lengths` nothing is padded, as in the exported graph, which takes one story."""
        if lengths is None:
            features = self.encoder(tokens).last_hidden_state.mean(1)
        else:
            mask = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
            states = self.encoder(tokens, attention_mask=mask.long()).last_hidden_state
            features = (states * mask[..., None]).sum(1) / lengths[:, None]
        return self.head(self.dropout(features)), features

    def set_head(self, weights: np.ndarray, biases: np.ndarray) -> None:
        self.head.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})


@contextmanager
def loading(name: str, progress: Progress) -> Iterator[None]:
    """Around a load from the hub or a folder: announces a download, and fails in one line."""
    import huggingface_hub
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.logging.set_verbosity_error()
    try:
        at_hand = Path(name).exists() or huggingface_hub.try_to_load_from_cache(name, "config.json")
        if not (at_hand or huggingface_hub.is_offline_mode()):
            progress.warn(f"Downloading {name} from huggingface.co. None of your text is sent.")
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise NewstagError(
            f"Cannot load the encoder '{name}': {cause} "
            "Give --encoder a name on the Hugging Face hub, or a folder."
        ) from None


def load_encoder(
    name: str, classes: int, max_tokens: int, progress: Progress
) -> tuple[EncoderClassifier, Any]:
    """The network, and its tokenizer as the light `tokenizers` package reads it."""
    from transformers import AutoModel, AutoTokenizer

    with loading(name, progress):
        encoder = AutoModel.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return EncoderClassifier(encoder, classes), tokenizer
