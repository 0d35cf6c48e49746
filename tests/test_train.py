import csv
import io
import json
import os
import shlex
from pathlib import Path

import pytest
from conftest import FEED, LABELLED, OTHER, PURCHASE, RAISE, lines
from hypothesis import given
from hypothesis import strategies as st

import newstag
from newstag.architectures.splits import folds, hold_out
from newstag.dataset import Dataset
from newstag.evaluation.evaluator import predict
from newstag.features.stories import Stories
from newstag.labels import canonical
from newstag.training.card import verdict
from newstag.training.choosing import plan_candidates
from newstag.training.plan import Plan
from newstag.training.trainer import train

THREE = lines(*({"title": t, "label": n} for n, t in enumerate((RAISE, PURCHASE, OTHER))))


def manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_text())


@pytest.mark.parametrize(
    ("spellings", "label"),
    [
        (["M&A", " m & a", "M&amp;A", "Mergers and Acquisitions", "m-and-a"], "m_and_a"),
        (["Fund Raising", "fund-raising ", "FUNDRAISING"], "fundraising"),
        (["Product  Launch", "product_launch"], "product_launch"),
        ([1, 1.0, "1", "1.0"], "1"),
        ([0], "0"),
        (["C++"], "c++"),
        ([None, " ", float("nan"), ["a", "b"]], ""),
    ],
)
def test_spellings_make_no_new_labels(spellings, label):
    assert set(map(canonical, spellings)) == {label}


@given(
    st.lists(st.tuples(st.integers(0, 150), st.booleans()), min_size=1, max_size=400),
    st.integers(0, 9),
)
def test_splits_keep_duplicates_together_and_every_class_in_training(rows, seed):
    stories = Stories.clean([f"UPDATE 1-Story {n}!" if loud else f"story {n}" for n, loud in rows])
    labels = [n % 7 for n, _ in rows]
    training, dev = hold_out(stories, labels, seed)
    assert sorted(training + dev) == list(range(len(rows)))
    assert not {rows[r][0] for r in training} & {rows[r][0] for r in dev}
    assert {labels[r] for r in training} == set(labels)
    fold = folds(stories, labels, seed)
    assert len({(n, f) for (n, _), f in zip(rows, fold, strict=True)}) == len({n for n, _ in rows})


def test_a_seed_repeats_exactly(cli):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        done = cli(
            "train",
            LABELLED,
            "-o",
            folder,
            "--arch",
            "rnn-plus",
            "--set",
            "epochs=1",
            "--seed",
            seed,
        )
        assert (done.status, done.stderr) == (0, "")
    assert manifest("a")["digest"] == manifest("b")["digest"] != manifest("c")["digest"]
    assert b"calibrated on held-out rows" in cli("models", "a").stdout


@pytest.mark.parametrize(
    "options",
    [["--arch", "rnn-plus"], ["--offline"], ["--arch", "transfer-svm", "--from", "default"]],
)
def test_one_example_of_each_class_trains_with_a_warning(cli, options):
    done = cli("train", "-o", "m", *options, stdin=THREE)
    assert done.status == 0 and "Only one example" in done.stderr
    assert "uncalibrated" in Path("m/README.md").read_text()
    assert cli("tag", "-m", "m", stdin=THREE).outcomes == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("options", "data", "cause", "status"),
    [
        ([], lines({"title": RAISE, "label": "a"}), "at least two labels", 1),
        ([], lines({"title": RAISE, "kind": "a"}), "--label-field", 1),
        ([], lines({"title": RAISE, "newstag": {"label": "a"}}), "newstag.label", 1),
        ([], lines({"name": RAISE, "label": "a"}), "--headline-field", 1),
        ([], b"", "empty", 1),
        (["--arch", "lstm"], THREE, "Choose rnn-plus", 2),
        (["--arch", "ngram", "--set", "bitz=3"], THREE, "no setting 'bitz'", 2),
        (["--arch", "ngram", "--set", "bits=many"], THREE, "whole number", 2),
        (["--arch", "ngram", "--encoder", "x"], THREE, "does not use --encoder", 2),
        (["--arch", "transfer-svm"], THREE, "needs --from", 2),
        (["--arch", "cnn", "--vectors", FEED], THREE, "GloVe's text format", 1),
        (["--arch", "deal-spans"], THREE, "`deal`", 1),
    ],
)
def test_mistakes_are_named_and_leave_nothing(cli, options, data, cause, status):
    assert cli("train", "-o", "m", *options, stdin=data).failed_with(cause, status)
    assert not os.listdir()


def test_only_force_replaces_a_model_and_only_a_model(cli):
    command = ["train", LABELLED, "--arch", "ngram", "-o"]
    cli(*command, "m")
    assert cli(*command, "m").failed_with("--force", 2)
    assert cli(*command, "m", "--force").status == 0
    Path("m/notes.txt").write_text("mine")
    assert cli(*command, "m", "--force").failed_with("notes.txt", 2)
    assert cli(*command, ".", "--force").failed_with("not a model", 2)


def test_rows_left_out_are_reported(cli):
    done = cli("train", "-o", "m", "--arch", "ngram", stdin=THREE * 2 + lines(RAISE) + b"{\n")
    assert done.status == 3 and "Left out 2 of 8 rows (no_label: 1, malformed: 1)" in done.stderr


def test_dev_rows_that_were_trained_on_do_not_count(cli):
    assert cli("train", LABELLED, "--dev", LABELLED, "--arch", "ngram", "-o", "a").failed_with(
        "also in the training data"
    )
    cli("train", LABELLED, "--arch", "ngram", "-o", "a")
    stages = ["--arch", "cascade", "--from", "a", "--from", "rnn-plus"]
    assert cli("train", LABELLED, *stages, "-o", "b").failed_with("trained on these rows", 2)
    assert b"flatter" in cli("evaluate", LABELLED, "-m", "a").stdout


def test_a_correction_may_split_a_label_and_keeps_the_language_check(sample, tmp_path):
    records = [
        {**r, "label": r["event"] if n % 9 else r["label"]}
        for n, r in enumerate(sample.records[:90])
    ]
    foreign = {"text": "Банк покупает конкурента", "label": "m_and_a"}
    train(Dataset.of([*records, foreign, foreign]), tmp_path / "m", Plan(sources=["fast"]))
    tagger = newstag.load(tmp_path / "m")
    assert {"fundraising", "private_round", "public_offering"} <= set(tagger.labels)
    assert tagger.tag(foreign)["newstag"]["error"] == "not_english"


def test_a_model_of_another_language_refuses_none(tmp_path):
    texts = {"покупка": "Банк покупает конкурента", "раунд": "Стартап привлёк инвестиции"}
    train(
        Dataset.of({"text": t, "label": k} for k, t in texts.items()), tmp_path / "m", Plan("ngram")
    )
    assert newstag.load(tmp_path / "m").tag("Банк покупает завод")["newstag"]["label"] == "покупка"


def test_a_student_learns_from_its_teacher(sample, tmp_path):
    few, rest = sample.take(range(12)), sample.take(range(12, 300))
    train(few, tmp_path / "alone", Plan("ngram"))
    train(few, tmp_path / "taught", Plan("ngram", teacher="fast", unlabelled=rest.stories))
    alone, taught = (
        predict(newstag.load(tmp_path / m), rest).accuracy for m in ("alone", "taught")
    )
    assert taught > alone + 0.15


def test_with_no_options_it_says_what_it_chose_and_the_card_goes_straight_there(cli):
    done = cli("train", LABELLED, "-o", "m", "--offline")
    assert "Using only what ships" in done.stderr
    assert all(words in done.stdout for words in (b"Chose", b"held-out rows"))
    chosen, command = manifest("m")["digest"], shlex.split(manifest("m")["training"]["command"])
    assert "--arch" in command and cli(*command[1:], "--force").status == 0
    assert manifest("m")["digest"] == chosen


def test_the_best_of_several_candidates_wins(sample, tmp_path, tiny_encoder, monkeypatch):
    for module in ("training.choosing", "architectures.transformer"):
        monkeypatch.setattr(f"newstag.{module}.DEFAULT_ENCODER", tiny_encoder)
    bundle = train(Dataset.of(sample.records * 2), tmp_path / "m", Plan())
    facts = bundle.manifest["training"]
    assert sum(line.startswith("Tried") for line in verdict(bundle)) == 3
    assert len(facts["tried"]) == 3 and facts["calibrated"]
    assert facts["tried"][facts["chose"]] > min(facts["tried"].values())


@given(st.integers(2, 10**6), st.integers(3, 70), st.booleans())
def test_there_is_always_a_candidate_and_it_needs_only_what_is_installed(rows, words, has_torch):
    candidates = plan_candidates(rows, rows * words, False, has_torch)
    assert candidates and all("transformer" not in c.options() for c in candidates)
    assert has_torch or all("rnn-plus" not in c.options() for c in candidates)


def test_the_correction_loop(cli, sample):
    """Tag, correct in a spreadsheet, train, and run the same line again."""
    cli("tag", LABELLED, "-m", "fast", "-o", "review.csv")
    rows = list(csv.DictReader(io.StringIO(Path("review.csv").read_text("utf-8-sig"))))
    for row in rows:
        truth = row.pop("label")
        row["newstag.label"] = "Debt" if row.pop("event") == "debt_or_grant" else truth
    with open("review.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    done = cli(
        "train", "review.csv", "--from", "fast", "--label-field", "newstag.label", "-o", "mine"
    )
    assert done.status == 0 and b"It helped" in done.stdout

    loan = "Tessaly secures a $50 million term loan and credit facility from its banks"
    new, kept = (
        r["newstag"]
        for r in cli("tag", "-m", "mine", "--extract", stdin=lines(loan, RAISE)).records
    )
    assert new["label"] == "debt" and "event" not in new
    assert (kept["event"], kept["deal"]["company"]) == ("private_round", "Lumora Health")


def test_a_correction_that_does_not_help_says_so(cli, fast, sample):
    agreed = [{**r, "label": r["newstag"]["label"]} for r in fast.tag(sample.records[:60])]
    assert b"did not help" in cli("train", "--from", "fast", "-o", "m", stdin=lines(*agreed)).stdout


def test_a_correction_learns_a_new_label_from_twenty_rows(news, tmp_path):
    records = sorted(news("feed-dev"), key=lambda record: record["id"])
    crypto = [
        r for r in records if r["label"] == "general" and "stablecoin" in r["headline"].lower()
    ]
    others = [r for r in records if r not in crypto]
    rows = [r | {"label": "crypto"} for r in crypto[:20]] + others[:300]
    train(Dataset.of(rows), tmp_path / "m", Plan(sources=["fast"]))
    tagger = newstag.load(tmp_path / "m")
    found, mistaken = (
        [r["newstag"].get("label") for r in tagger.tag(rest)].count("crypto") / len(rest)
        for rest in (crypto[20:], others[300:])
    )
    assert found > 0.7 and mistaken < 0.02
