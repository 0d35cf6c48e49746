import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import LABELLED, OTHER, PURCHASE, RAISE, lines, needs, read_lines
from hypothesis import given
from hypothesis import strategies as st

from newstag.evaluation.deal_fields import score_deals
from newstag.evaluation.metrics import Predictions, mcnemar, wilson

HOSTILE = "[/x] <img src=x onerror=\"document.title='run'\"> |a|"
ROWS = lines(
    {"title": RAISE, "label": "Fund Raising", "desk": HOSTILE},
    {"title": PURCHASE, "label": "M&A"},
    {"title": f"{OTHER} &lt;marquee&gt;", "label": "m_and_a", "id": 2**100},
    {"title": OTHER, "label": "sport"},
    {"title": OTHER},
)


@given(st.integers(1, 80), st.integers(2, 5), st.integers(0, 99))
def test_metrics_agree_with_scikit_learn(rows, classes, seed):
    from sklearn import metrics

    random = np.random.default_rng(seed)
    truth, scores = random.integers(classes, size=rows), random.dirichlet(np.ones(classes), rows)
    found, predicted = Predictions(list("abcde"[:classes]), scores, truth), scores.argmax(1)
    assert found.summary()["macro_f1"] == pytest.approx(
        metrics.f1_score(truth, predicted, average="macro")
    )
    assert (
        found.confusion == metrics.confusion_matrix(truth, predicted, labels=range(classes))
    ).all()
    low, high = found.summary()["accuracy_interval"]
    assert low - 1e-9 <= metrics.accuracy_score(truth, predicted) <= high + 1e-9


def test_statistics_match_worked_examples():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert (mcnemar(0, 0), mcnemar(1, 9)) == pytest.approx((1, 22 / 1024))
    overconfident = Predictions(["a", "b"], np.array([[0.9, 0.1]] * 4), np.array([0, 0, 1, 1]))
    assert overconfident.calibration_error() == pytest.approx(0.4)


def test_deal_fields_ignore_case_and_legal_suffixes_and_count_missed_deals():
    true = {"company": "Lumora", "counterparties": ["A", "B"], "status": "called_off"}
    found = {"company": "LUMORA, Inc.", "counterparties": ["A"], "status": "called_off"}
    scores = score_deals([true, true], [found, None])
    assert (scores["company"]["precision"], scores["company"]["recall"]) == (1, 0.5)
    assert (scores["counterparties"]["recall"], scores["status_accuracy"]) == (0.25, 0.5)


def test_rows_that_cannot_be_scored_are_counted(cli):
    done = cli("evaluate", "--report", "json", "--errors", "wrong.jsonl", stdin=ROWS)
    figures = json.loads(done.stdout)
    assert (
        figures["left_out"] == {"no_label": 1, "unknown label 'sport'": 1}
        and "Left out 2" in done.stderr
    )
    assert figures["models"][0]["accuracy"] == pytest.approx(2 / 3)
    (wrong,) = read_lines(Path("wrong.jsonl").read_bytes())
    assert (wrong["id"], wrong["newstag"]["label"]) == (2**100, "general")


def test_the_sample_is_scored_only_when_there_is_no_input_and_says_what_it_is(cli):
    assert b"demonstration, not a benchmark" in cli("evaluate", "-m", "fast").stdout
    assert cli("evaluate", stdin=b"").failed_with("empty")
    assert cli("evaluate", "--fail-under", "0.1").failed_with("built-in sample", 2)
    assert cli("evaluate", "--fail-under", "0.1", stdin=LABELLED.read_bytes()).status == 2


def test_fail_under_gates_and_counts_unknown_labels_as_wrong(cli):
    assert cli("evaluate", "--fail-under", "0.5", stdin=ROWS).status == 0
    assert cli("evaluate", "--fail-under", "0.6", stdin=ROWS).failed_with("below --fail-under")


def test_models_stand_side_by_side_and_text_stays_text(cli):
    command = ["evaluate", "-m", "fast", "-m", "rnn-plus", "--by", "desk"]
    table = cli(*command, stdin=ROWS).stdout.decode()
    assert "no clear difference" in table and "[/x] <img" in table
    assert max(map(len, table.splitlines())) <= 80
    assert r"\[/x\] \<img" in cli(*command, "--report", "markdown", stdin=ROWS).stdout.decode()


def test_the_html_report_in_a_browser(cli, tmp_path):
    if not (browser := shutil.which("chromium")):
        needs("chromium")
    assert cli("evaluate", "--by", "desk", "-o", "report.html", stdin=ROWS).status == 0
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    )
    flags += "--disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path}/p",
        (tmp_path / "report.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert page.count("<svg") == 2 and "<mark>" in page and "Most confident mistakes" in page
    assert "&lt;img src=x" in page and "<img" not in page and "<marquee" not in page
    assert "<title>Evaluation" in page and "http" not in page.replace("http-equiv", "")
