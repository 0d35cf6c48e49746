"""Torch networks to ONNX, so that tagging needs no torch."""

import logging
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from newstag.features.sequences import Sequences
from newstag.features.stories import Stories

PROBE = Stories(["Two stories of unlike length to trace a network with", "A short one"], ["", ""])


def _trace(network: nn.Module, example: tuple[np.ndarray, ...], path: Path) -> None:
    inputs = [f"input{index}" for index in range(len(example))]
    axes = {
        name: dict(zip(range(array.ndim), ("rows", "steps"), strict=False))
        for name, array in zip(inputs, example, strict=True)
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, example)),
            path,
            input_names=inputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )


def to_onnx(network: nn.Module, example: Sequences, path: Path) -> None:
    """Word vectors, which are most of the bytes, are stored in half precision."""
    if isinstance(words := getattr(network, "words", None), nn.Embedding):
        words.half()
    _trace(network, example.padded(np.arange(len(example.lengths))), path)


def to_int8_onnx(network: nn.Module, example: Sequences, path: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    fusions = FusionOptions("bert")
    fusions.enable_skip_layer_norm = False  # On a CPU it is far slower than the two steps apart.
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            plain = Path(scratch, "float.onnx")
            _trace(network, example.padded(np.arange(1))[:1], plain)
            fused = optimize_model(str(plain), optimization_options=fusions, opt_level=0)
            fused.save_model_to_file(str(plain))
            # Without reduce_range, int8 sums can saturate on a CPU that lacks VNNI.
            quantize_dynamic(
                plain,
                path,
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
    finally:
        logging.disable(logging.NOTSET)


def read_word_vectors(path: Path) -> np.ndarray:
    import onnx

    stored = {tensor.name: tensor for tensor in onnx.load(path).graph.initializer}
    return onnx.numpy_helper.to_array(stored["words.weight"]).astype(np.float32)
