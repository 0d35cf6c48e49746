import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import newstag
from newstag.dataset import Dataset

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "newstag"]
FEED, LABELLED = ROOT / "samples/feed.jsonl", ROOT / "samples/labelled.jsonl"
RAISE = "Lumora Health raises $12 million in Series A funding"
PURCHASE = "Northgate Bank to acquire Pellham Trust for $410 million"
OTHER = "Corvane names a new finance chief"

# The tests run side by side, and their networks are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("NEWSTAG_MODEL", None)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def needs(*what):
    """Skips on a machine that lacks it. CI must have everything."""
    (pytest.fail if os.environ.get("NEWSTAG_FULL_TESTS") else pytest.skip)(
        f"needs {' '.join(what)}"
    )


def lines(*records):
    """JSONL; a text stands for a record with that headline."""
    dumped = (json.dumps({"headline": r} if isinstance(r, str) else r) for r in records)
    return "".join(line + "\n" for line in dumped).encode()


def read_lines(data):
    return [json.loads(line) for line in data.split(b"\n") if line]


def read_csv(path):
    return list(csv.reader(io.StringIO(Path(path).read_text("utf-8-sig"), newline="")))


@dataclass
class Finished:
    status: int
    stdout: bytes
    stderr: str

    @property
    def records(self):
        return read_lines(self.stdout)

    @property
    def outcomes(self):
        return [r["newstag"].get("error") or r["newstag"]["label"] for r in self.records]

    def failed_with(self, words, status=1):
        return self.status == status and words in self.stderr and "Traceback" not in self.stderr


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the real command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None, **options):
        source = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)], capture_output=True, timeout=400, **source, **options
        )
        return Finished(done.returncode, done.stdout, done.stderr.decode())

    return run


@pytest.fixture(scope="session")
def data_folder():
    if not (SHARED / "data").is_dir():
        needs("the data folder, at ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def news(data_folder):
    return lambda name: read_lines(
        gzip.decompress((data_folder / f"news/{name}.jsonl.gz").read_bytes())
    )


@pytest.fixture(scope="session")
def sample():
    return Dataset.of(read_lines(LABELLED.read_bytes()))


@pytest.fixture(scope="session")
def default():
    return newstag.load()


@pytest.fixture(scope="session")
def fast():
    return newstag.load("fast")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, sample):
    """A one-layer BERT with random weights, which knows the sample's words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    words = sorted(set(re.findall(r"[a-z]+|\S", " ".join(sample.stories.texts()).lower())))
    vocabulary = {
        w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_elmo(tmp_path_factory):
    """Random weights, laid out as AllenAI released theirs."""
    import h5py
    import numpy as np

    folder, random = tmp_path_factory.mktemp("elmo"), np.random.default_rng(0)
    options = {
        "lstm": {
            "cell_clip": 3,
            "proj_clip": 3,
            "projection_dim": 32,
            "use_skip_connections": True,
        },
        "char_cnn": {
            "filters": [[3, 48]],
            "n_highway": 1,
            "max_characters_per_token": 20,
            "activation": "relu",
        },
    }
    shapes = {"char_embed": (261, 8), "CNN/W_cnn_0": (1, 3, 8, 48), "CNN/b_cnn_0": (48,)}
    shapes |= {"CNN_proj/W_proj": (48, 32), "CNN_proj/b_proj": (32,)}
    for kind in ("transform", "carry"):
        shapes |= {f"CNN_high_0/W_{kind}": (48, 48), f"CNN_high_0/b_{kind}": (48,)}
    for cell in (f"RNN_{way}/RNN/MultiRNNCell/Cell{n}/LSTMCell" for way in (0, 1) for n in (0, 1)):
        shapes |= {f"{cell}/W_0": (64, 32), f"{cell}/B": (32,), f"{cell}/W_P_0": (8, 32)}
    (folder / "elmo_tiny_options.json").write_text(json.dumps(options))
    with h5py.File(folder / "elmo_tiny_weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = random.normal(0, 0.3, shape)
    return str(folder)
