import time

import numpy as np
import pytest
from conftest import PURCHASE, RAISE, lines, needs
from hypothesis import given
from hypothesis import strategies as st

from newstag.architectures.english import English, freeze_english, shipped_english
from newstag.architectures.rnn_plus import open_featurizer
from newstag.bundle import Bundle
from newstag.dataset import Dataset
from newstag.features.cleaning import clean
from newstag.features.featurizer import for_pos_tagger
from newstag.features.hashing import hash_words
from newstag.features.language import keep_english
from newstag.features.stories import Stories
from newstag.features.tokens import split_affixes


@pytest.fixture(scope="module")
def featurizer():
    return open_featurizer(Bundle.open("rnn-plus"))


@pytest.fixture(scope="module")
def lexicon():
    return English(shipped_english()).lexicon


def describe(featurizer, text):
    return featurizer.describe(Stories.clean([text]))[0]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("re-construct", ["re", "construct"]),
        ("co-founder", ["co", "founder"]),
        ("Boston-based", ["Boston", "based"]),
        ("research Reuters", ["research", "Reuters"]),
        ("Acme’s U.S. M&A isn't", ["Acme", "’s", "U.S.", "M&A", "is", "n't"]),
        ("$5 \r\nmillion Cafe\u0301", ["$5 million", "Café"]),
        ("$5  million", ["$5 million"]),
        ("led byZorbix", ["led", "by", "Zorbix"]),
        ("(USD 12 mln),", ["(", "USD 12 mln", ")", ","]),
    ],
)
def test_tokens(featurizer, text, tokens):
    assert describe(featurizer, text)["tokens"] == tokens


def test_only_an_unknown_word_with_a_known_stem_splits(lexicon):
    vocabulary = {"banked", "search", "reuter", "uters", "unknown", "known"}
    words = ["Unbanked", "research", "Reuters", "unknown", "unzorbed"]
    split = [split_affixes(word, vocabulary, lexicon) for word in words]
    assert split == [["Un", "banked"], *([word] for word in words[1:])]


def test_terms_and_flags(featurizer):
    got = describe(featurizer, "Zorbix.ai pays US$40.6M for 12 aardvark zorbixes in 2024")
    assert got["terms"] == ["ILGTE", "pays", "MONEY", "for", "NUMBER", "UNK", "ILGTE", "in", "DATE"]
    assert got["capitalized"] == got["domain"] == [True] + [False] * 8
    assert got["english"] == [False, True, False, True, False, True, False, True, False]
    assert got["pos"][:5] == ["NNP", "VBZ", "CD", "IN", "CD"]


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_features_are_parallel_and_ignore_neighbours(featurizer, texts):
    together = featurizer.describe(Stories.clean(texts))
    assert together == [describe(featurizer, text) for text in texts]
    assert all(len({len(column) for column in story.values()}) == 1 for story in together)


def test_batch_tagger_gives_nltks_tags(featurizer, news, data_folder, monkeypatch):
    import nltk

    monkeypatch.setattr(nltk.data, "path", [str(data_folder / "nltk_data")])
    reference = nltk.tag.PerceptronTagger()
    features = featurizer(Dataset.of(news("dev")).stories)
    ours = np.take(featurizer.pos.tags, features.sequences.columns[1])
    theirs = [
        t for story in features.tokens() for _, t in reference.tag(list(map(for_pos_tagger, story)))
    ]
    assert len(ours) > 40_000
    assert (ours == theirs).mean() >= 0.999


def test_tables_are_frozen_from_enchant_and_nltk(tmp_path, data_folder):
    try:
        import enchant

        enchant.Dict("en")
    except Exception:
        needs("Enchant with an English dictionary")
    bundle = freeze_english(tmp_path, ["merger", "zorbix", ""], "en", data_folder / "nltk_data")
    assert English(bundle).lexicon == {"merger"}
    assert English(bundle).pos.tags == English(shipped_english()).pos.tags


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("<p>One</p><p>t<b>w</b>o</p><script>x()</script>", "One two"),
        ("&lt;p&gt;A &amp;amp; B &#36;5&lt;/p&gt;", "A & B $5"),
        ("<figure><figcaption>Photo</figcaption></figure>News", "News"),
        ("ACME &lt;ACM.O> and <Pellham Corp>, 3 < 4", "ACME <ACM.O> and <Pellham Corp>, 3 < 4"),
        ("AT&T, R&D&copy", "AT&T, R&D&copy"),
        ("see https://example.com/a?b=1 now", "see now"),
        ("zero\u200bwidth\xa0cut \ud83d", "zerowidth cut"),
    ],
)
def test_cleaning(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    "piece", ["a", "<", "<script>", "<!--", "&", "1", "1,", "$1 ", "a.", "-", "<a ", "é"]
)
def test_a_million_of_anything_is_tagged_promptly(fast, piece):
    started = time.process_time()
    assert "newstag" in fast.tag(piece * 1_000_000)
    assert time.process_time() - started < 20  # Quadratic work would take hours.


@given(st.lists(st.text("abXY09 .,-$", max_size=30), max_size=5))
def test_hashed_words_match_a_plain_loop(texts):
    import re

    words = [re.findall(r"[a-z0$]+", re.sub(r"\d", "0", text.lower())) for text in texts]
    hashed = hash_words(texts)
    assert hashed.counts.tolist() == list(map(len, words))
    keys = [int.from_bytes(word.encode()[:8], "little") for text in words for word in text]
    assert hashed.keys.tolist() == keys


@pytest.mark.parametrize(
    "text",
    [
        "Lumora lève 12 millions d'euros auprès de ses investisseurs",
        "Northgate compra Pellham por 410 millones de dólares",
        "Northgate übernimmt Pellham für 410 Millionen Euro",
        "NORTHGATE ÜBERNIMMT PELLHAM FÜR 410 MILLIONEN EURO",
        "Lumora raccoglie 12 milioni di euro per la crescita",
        "Lumora capta R$ 20 milhões em rodada liderada pela Ardent",
        "Lumora haalt 12 miljoen euro op bij investeerders",
        "Northgate köper Pellham för 410 miljoner",
        "Банк Northgate покупает конкурента",
        "Lumoraが12億円を調達",
        "لومورا تجمع 12 مليون دولار",
    ],
)
def test_other_languages_are_refused(lexicon, text):
    assert keep_english(Stories.clean([text]), lexicon)[1] == [0]


@pytest.mark.parametrize(
    "text",
    [
        "Société Zéphyrine Nabs €4M Seed",
        "Banco de la Sierra buys Van der Pell",
        "Los Robles startup Zorbix raises $3M",
        "Zorbix (北门) raises $12 million in funding",
        "TNF-α drug maker Zorbix files for IPO",
    ],
)
def test_foreign_names_are_not_a_foreign_language(lexicon, text):
    assert keep_english(Stories.clean([text]), lexicon)[1] == []


def test_english_news_is_rarely_refused(lexicon, news):
    stories = Dataset.of(news("train")).stories
    assert len(keep_english(stories, lexicon)[1]) < len(stories) / 1000


def test_featurize_output_is_input_for_train(cli):
    rows = [{"headline": RAISE, "label": "a"}, {"headline": PURCHASE, "label": "b"}]
    featurized = cli("featurize", stdin=lines(*rows))
    assert list(featurized.records[0]["newstag"]) == [
        "tokens",
        "terms",
        "pos",
        "capitalized",
        "english",
        "domain",
    ]
    assert cli("train", "-o", "m", "--arch", "ngram", stdin=featurized.stdout).status == 0
    assert cli("tag", "-m", "m", stdin=featurized.stdout).outcomes == ["a", "b"]
