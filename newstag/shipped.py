"""Where the models and samples that come with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, a checkout beside it.
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent

MODELS = _ROOT / "models"
LABELLED_SAMPLE = _ROOT / "samples" / "labelled.jsonl"
MODEL_NAMES = ("default", "fast", "rnn-plus")


def locate(model: str | Path) -> Path:
    """The folder of a shipped model's name, or else the path as given."""
    return MODELS / model if model in MODEL_NAMES else Path(model)
