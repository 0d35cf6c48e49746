"""Runs exported networks on one thread: processes, not threads, spread the work over cores."""

import os
from pathlib import Path

import numpy as np

from newstag.features.sequences import Sequences

NETWORK = "network.onnx"


class Graph:
    def __init__(self, path: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at import.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape of input.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._inputs = [int(each.name.removeprefix("input")) for each in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        # Export drops the inputs that a network does not read.
        return self._session.run(None, {f"input{index}": inputs[index] for index in self._inputs})

    def run(self, sequences: Sequences, batch: int) -> list[np.ndarray]:
        """Each output for all the sequences, in their order."""
        batches = list(sequences.batches(batch))
        outputs = [self(*sequences.padded(rows)) for rows in batches]
        order = np.argsort(np.concatenate(batches))
        return [np.concatenate(output)[order] for output in zip(*outputs, strict=True)]
