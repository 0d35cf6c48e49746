import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import FEED, LABELLED, OTHER, PURCHASE, RAISE, lines, read_lines

import newstag
from newstag import shipped
from newstag.bundle import Bundle
from newstag.dataset import Dataset
from newstag.errors import BundleError
from newstag.evaluation.evaluator import predict
from newstag.evidence import Words
from newstag.features.stories import Stories


@pytest.mark.parametrize("model", shipped.MODEL_NAMES)
def test_a_clean_run_prints_results_and_nothing_else(cli, model):
    done = cli("tag", "-m", model, stdin=lines(RAISE, PURCHASE, OTHER), env={"LANG": "C"})
    assert (done.status, done.stderr) == (0, "")
    assert done.outcomes == ["fundraising", "m_and_a", "general"]
    result = done.records[0]["newstag"]
    assert list(result) == ["label", "event", "confidence", "scores", "model"]
    assert result["event"] == "private_round" and result["model"].startswith(f"{model}@")
    assert result["confidence"] == max(result["scores"].values())
    assert sum(result["scores"].values()) == pytest.approx(1, abs=2e-4)


def test_python_returns_what_the_command_line_writes(cli):
    records = [*read_lines(FEED.read_bytes()), {"name": "no text"}]
    written = cli("tag", "--extract", "--explain", stdin=lines(*records)).records
    assert newstag.load(extract=True, explain=True).tag(iter(records)) == written


def test_python_takes_texts_too(default):
    assert default.tag(RAISE) == default.tag([{"text": RAISE}])[0]
    assert default.tag([]) == []
    assert [r["newstag"]["error"] for r in default.tag([None, ""])] == ["malformed", "no_text"]


@pytest.mark.parametrize("model", shipped.MODEL_NAMES)
def test_a_result_does_not_depend_on_its_neighbours(model, sample):
    tagger, records = newstag.load(model), [*sample.records[:80], {"text": OTHER * 200}]
    for record, among in zip(records, tagger.tag(records), strict=True):
        alone = tagger.tag(record)["newstag"]
        assert alone["scores"] == pytest.approx(among["newstag"]["scores"], abs=1.01e-4)


def test_only_keeps_errors_and_doubtful_results(cli):
    records = lines(RAISE, OTHER, {"id": 1}, "Ardent closes its $400 million third venture fund")
    assert cli("tag", "--only", "M&A,fund_close", stdin=records).outcomes == ["no_text", "general"]
    doubted = cli("tag", "--only", "m_and_a", "--min-confidence", "1", "-m", "fast", LABELLED)
    assert None in doubted.outcomes and set(doubted.outcomes) <= {None, "m_and_a"}
    assert cli("tag", "--only", "sport", FEED).failed_with("It has fundraising", 2)


def test_input_with_no_usable_record_fails_and_keeps_the_old_output(cli):
    Path("out.jsonl").write_text("yesterday")
    assert cli("tag", "-o", "out.jsonl", stdin=lines({"name": RAISE})).failed_with(
        "--headline-field"
    )
    assert Path("out.jsonl").read_text() == "yesterday"
    assert cli("tag", "--headline-field", "name", stdin=lines({"name": RAISE})).outcomes == [
        "fundraising"
    ]


def test_the_model_can_be_set_in_the_environment(cli):
    done = cli("tag", FEED, env={"NEWSTAG_MODEL": "fast"})
    assert done.records[0]["newstag"]["model"].startswith("fast@")


def test_tagging_imports_nothing_heavy_and_opens_no_connection():
    script = f"""
import json, sys, newstag
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("connected"))
newstag.load(extract=True).tag(map(json.loads, open({str(LABELLED)!r}, encoding="utf-8")))
print(sorted({{"torch", "nltk", "sklearn", "scipy", "enchant", "tokenizers"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['tokenizers']\n"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("network.onnx", lambda data: data[:-1], "network.onnx does not match"),
        ("english/pos.npz", lambda data: b"", "pos.npz does not match"),
        ("manifest.json", lambda data: data[:99], "cut short"),
        ("manifest.json", lambda data: data.replace(b'"general"', b'"other"'), "altered"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "Upgrade"),
    ],
)
def test_a_damaged_model_is_refused_before_any_output(cli, name, change, cause):
    Bundle.open("rnn-plus").copy_to(Path("m"))
    Path("m", name).write_bytes(change(Path("m", name).read_bytes()))
    assert cli("tag", FEED, "-m", "m", "-o", "new/out.jsonl", "--summary", "run.json").failed_with(
        cause
    )
    assert not Path("new").exists()
    assert cause in json.loads(Path("run.json").read_text())["message"]


def test_a_missing_part_is_named(tmp_path):
    Bundle.open("default").copy_to(tmp_path / "m")
    shutil.rmtree(tmp_path / "m/fast")
    with pytest.raises(BundleError, match="'fast' is missing"):
        newstag.load(tmp_path / "m")


def test_evidence_is_faithful(sample):
    tagger = newstag.load("fast", explain=True)
    deals = sample.take(row for row, label in enumerate(sample.labels) if label != "general")
    random, falls = np.random.default_rng(0), []
    for tagged, pair in zip(tagger.tag(deals.records), deals.stories.pairs(), strict=True):
        result, words = tagged["newstag"], Words(*pair)
        top = [each["text"].lower() for each in result["evidence"][:3]]
        assert set(top) <= set(words.written)
        cuts = words.without(*top), words.without(*random.permutation(list(words.written))[:3])
        after = (
            tagger.model.probabilities(Stories.of(*zip(*cuts, strict=True)))
            @ tagger.model.classes.membership
        )
        falls.append(result["confidence"] - after[:, tagger.labels.index(result["label"])])
    by_evidence, by_chance = np.mean(falls, 0)
    assert by_evidence > 3 * by_chance


@pytest.mark.parametrize(
    ("model", "floor"), [("default", 0.955), ("fast", 0.915), ("rnn-plus", 0.92)]
)
def test_shipped_models_keep_their_dev_accuracy(news, model, floor):
    assert predict(newstag.load(model), Dataset.of(news("dev")), 1).accuracy >= floor
