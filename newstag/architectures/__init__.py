"""The registry. A module is imported only when its architecture is used."""

from importlib import import_module
from typing import TYPE_CHECKING

from newstag.errors import BundleError, UsageError

if TYPE_CHECKING:
    from newstag.architectures.base import Model
    from newstag.bundle import Bundle

ARCHITECTURES = {
    "rnn-plus": "rnn_plus.RnnPlus",
    "ngram": "ngram.Ngram",
    "transformer": "transformer.Transformer",
    "cascade": "cascade.Cascade",
    "encoder-head": "encoder_head.EncoderHead",
    "correction": "correction.Correction",
    "use-dense": "use.UseDense",
    "use-attention": "use.UseAttention",
    "elmo-dense": "elmo.ElmoDense",
    "glove-svm": "glove_svm.GloveSvm",
    "cnn": "cnn.Cnn",
    "transfer-svm": "transfer_svm.TransferSvm",
}


def architecture(name: str) -> type["Model"]:
    if name not in ARCHITECTURES:
        raise UsageError(f"There is no architecture '{name}'. Choose {', '.join(ARCHITECTURES)}.")
    module, cls = ARCHITECTURES[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), cls)


def open_model(bundle: "Bundle", device: str = "auto") -> "Model":
    name = bundle.manifest["architecture"]
    if name not in ARCHITECTURES:
        raise BundleError(
            f"{bundle.folder} holds '{name}', which this newstag cannot tag with. "
            "Choose another model, or upgrade newstag."
        )
    return architecture(name)(bundle, device)
