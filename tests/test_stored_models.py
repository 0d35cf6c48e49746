"""Models that a release has written must open in every later one. Never regenerate these."""

from pathlib import Path

import pytest
from conftest import read_lines

import newstag
from newstag.architectures import ARCHITECTURES

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", [*ARCHITECTURES, "deal-spans"])
def test_a_stored_model_gives_its_stored_output(name):
    expected = read_lines((STORED / f"{name}.jsonl").read_bytes())
    if name == "deal-spans":
        tagger = newstag.load(STORED / "ngram", extractor=STORED / name)
    else:
        tagger = newstag.load(STORED / name)
    tagged = tagger.tag((STORED / "stories.txt").read_text("utf-8").splitlines())
    for new, old in zip(tagged, expected, strict=True):
        new, old = new["newstag"], old["newstag"]
        for key in ("confidence", "scores"):  # Int8 rounds differently on some CPUs.
            assert new.pop(key) == pytest.approx(old.pop(key), abs=0.01)
        assert new == old
