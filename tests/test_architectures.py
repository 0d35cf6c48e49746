"""Every architecture trains, saves, opens and tags, offline and on tiny weights."""

import json
import shutil

import numpy as np
import pytest
import torch
from conftest import OTHER, RAISE, needs
from hypothesis import given
from hypothesis import strategies as st

import newstag
from newstag.architectures import ARCHITECTURES
from newstag.architectures.calibration import Calibration, softmax
from newstag.architectures.cascade import choose_thresholds
from newstag.architectures.cnn import CnnSettings
from newstag.architectures.ngram_table import NgramMatrix, NgramTable
from newstag.architectures.runtime import Graph
from newstag.architectures.use import sentences
from newstag.dataset import Dataset
from newstag.evaluation.evaluator import predict
from newstag.features.sequences import Sequences
from newstag.features.stories import Stories
from newstag.networks import export, loop
from newstag.training.plan import Plan
from newstag.training.trainer import train

CASES = [
    ("rnn-plus", {"epochs": 4}),
    ("rnn-plus", {"epochs": 4, "preset": "paper", "characters": True}),
    ("rnn-plus", {"epochs": 4, "context_units": 0}),
    ("ngram", {}),
    ("transformer", {"epochs": 4, "learning_rate": 3e-3}),
    ("cascade", {"rnn-plus.epochs": 2}),
    ("encoder-head", {}),
    ("correction", {}),
    ("use-dense", {}),
    ("use-attention", {}),
    ("elmo-dense", {}),
    ("glove-svm", {}),
    ("glove-svm", {"kernel": "rbf"}),
    ("cnn", {"epochs": 4, "maps": 16}),
    ("transfer-svm", {}),
    ("transfer-svm", {"penalty": "l2"}),
]


@pytest.fixture(scope="module")
def renamed(sample):
    """The sample under labels of a user's own."""
    names = {"fundraising": "1", "m_and_a": "100% [b]", "general": "überall"}
    return Dataset.of({**record, "label": names[record["label"]]} for record in sample.records)


def test_every_architecture_has_a_case():
    assert {arch for arch, _ in CASES} == set(ARCHITECTURES)


@pytest.mark.parametrize(("arch", "settings"), CASES)
def test_it_learns_any_labels(arch, settings, renamed, tmp_path, tiny_encoder, tiny_elmo):
    plan = Plan(arch, settings)
    if arch in ("correction", "transfer-svm"):
        plan.sources = ["fast"]
    elif arch in ("transformer", "encoder-head", "use-dense", "use-attention", "elmo-dense"):
        plan.encoder = str(
            shutil.copytree(tiny_elmo if "elmo" in arch else tiny_encoder, tmp_path / "e")
        )
    train(renamed, tmp_path / "trained", plan)
    shutil.rmtree(tmp_path / "e", ignore_errors=True)  # The bundle must stand alone.
    tagger = newstag.load((tmp_path / "trained").rename(tmp_path / "moved"), explain=True)

    assert predict(tagger, renamed, 1).accuracy > 0.5  # The largest class has 0.43.
    stories = Stories.clean(["Hi", f"{RAISE}. {OTHER}. " * 9], ["", "One. Two. Three."])
    together = tagger.model.probabilities(stories)
    assert together.sum(1) == pytest.approx(1)
    assert together[:1] == pytest.approx(tagger.model.probabilities(stories.take([0])), abs=1e-5)
    assert len(tagger.model.features(stories)) == 2
    assert {"label", "evidence"} <= set(tagger.tag("Hi")["newstag"])


@pytest.mark.parametrize(("arch", "settings"), [CASES[0], CASES[1], CASES[13], CASES[4]])
def test_the_exported_graph_equals_the_torch_network(
    arch, settings, sample, tmp_path, tiny_encoder, monkeypatch
):
    networks, fit = [], loop.fit
    monkeypatch.setattr(
        loop, "fit", lambda network, *rest: networks.append(network) or fit(network, *rest)
    )
    encoder = tiny_encoder if arch == "transformer" else None
    train(sample, tmp_path / "m", Plan(arch, settings | {"epochs": 1}, encoder=encoder))
    model = newstag.load(tmp_path / "m").model
    in_torch = loop.predict(networks[0], model.encode(sample.stories))[0].numpy()
    errors = np.abs(model.logits(sample.stories) - in_torch)
    assert errors.mean() < 0.05 * in_torch.std() if encoder else errors.max() < 1e-4  # Int8 rounds.


def test_attention_ignores_missing_sentences(tmp_path):
    from newstag.networks.heads import AttentionHead

    vectors = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
    head, inputs = AttentionHead(vectors, 3, 32, 0).eval(), Sequences((vectors,), np.array([1, 3]))
    export.to_onnx(head, inputs, tmp_path / "head.onnx")
    padded = np.stack([vectors[0], vectors[1] * 99, vectors[2] * 99])[None]
    expected = loop.predict(head, inputs)[0][:1].numpy()
    assert Graph(tmp_path / "head.onnx")(padded, np.array([1]))[0] == pytest.approx(
        expected, abs=1e-5
    )
    assert sentences("Head", "Acme Inc. Europe won. It grew. More.") == [
        "Head",
        "Acme Inc. Europe won.",
        "It grew.",
    ]


def test_cnn_trains_on_the_features_that_it_tags_with():
    from newstag.networks.cnn import KimCnn

    vectors = np.random.default_rng(0).normal(size=(30, 8)).astype("f")
    network = KimCnn(vectors, 2, CnnSettings(maps=5, max_norm=0.1))
    inputs = torch.randint(30, (4, 12)), torch.tensor([5, 7, 12, 9])
    assert torch.allclose(network.train()(*inputs)[1], network.eval()(*inputs)[1], atol=1e-5)
    network.constrain()
    assert network.head.weight.norm(dim=1).max() <= 0.1 + 1e-6


def test_elmo_matches_the_reference_outputs(data_folder):
    import h5py

    from newstag.networks.elmo import Elmo

    folder, carried = data_folder / "elmo", {}
    elmo, lists = Elmo(folder), json.loads((folder / "sentences.json").read_text())
    for index, batch in enumerate(zip(*lists, strict=True)):
        for k, layers in enumerate(elmo([sentence.split() for sentence in batch], carried)):
            with h5py.File(folder / f"lm_embeddings_{k}.hdf5") as expected:
                assert (
                    np.abs(layers[-1].numpy() - np.hstack(expected[str(index)][...])).max() < 1e-5
                )


def test_the_real_sentence_encoder(sample, tmp_path):
    import os

    if not os.environ.get("NEWSTAG_FULL_TESTS"):
        needs("NEWSTAG_FULL_TESTS=1, to download 540 MB")
    train(sample.take(range(90)), tmp_path / "m", Plan("use-dense"))
    tagger = newstag.load(tmp_path / "m")
    assert predict(tagger, sample.take(range(90, 150))).accuracy > 0.55
    assert (
        "label" in tagger.tag("Northgate compra a su rival por 410 millones de dólares")["newstag"]
    )


@given(
    st.lists(
        st.tuples(*[st.lists(st.sampled_from("abcd"), max_size=300).map(" ".join)] * 2), max_size=4
    ),
    st.integers(2, 11),
)
def test_the_packed_table_equals_the_sparse_product(tmp_path_factory, pairs, classes):
    folder = tmp_path_factory.getbasetemp()
    stories = Stories.clean(*map(list, zip(("a b", "c"), ("a " * 290, ""), *pairs, strict=True)))
    matrix = NgramMatrix(stories, 6, 128, classes)
    weights = np.random.default_rng(0).normal(size=(matrix.rows.shape[1], classes))
    matrix.save(folder, weights, np.arange(classes))
    expected = matrix.rows @ weights + np.arange(classes)
    assert NgramTable(folder, 128).logits(stories) == pytest.approx(expected, abs=0.7)


def test_calibration_recovers_a_temperature():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, 3))
    targets = random.multinomial(1, softmax(logits))
    assert Calibration.fit([4 * logits], targets, np.eye(3)).scales == pytest.approx(
        [0.25], abs=0.02
    )


def test_a_cascade_passes_on_no_more_than_the_stated_loss_needs():
    truth = np.zeros(100, int)
    cheap = np.array([[0.99, 0.01]] * 90 + [[0.38, 0.62]] * 10)
    dear = np.array([[1.0, 0.0]] * 100)
    assert choose_thresholds([cheap, dear], truth, 0)[1:] == ([1.0, 0.1], 1.0)
    assert choose_thresholds([cheap, dear], truth, 11)[1:] == ([1.0, 0.0], 0.9)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("arch", ["rnn-plus", "cnn", "transformer", "deal-spans"])
def test_training_on_a_gpu(arch, sample, tmp_path, tiny_encoder):
    encoder = tiny_encoder if arch == "transformer" else None
    bundle = train(
        sample, tmp_path / "m", Plan(arch, {"epochs": 1}, encoder=encoder, device="cuda")
    )
    assert bundle.manifest["training"]["best epoch"] == 1
