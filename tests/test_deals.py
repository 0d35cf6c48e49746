from datetime import UTC, datetime, timedelta

import pytest
from conftest import FEED, LABELLED, OTHER, PURCHASE, RAISE, lines, read_csv
from hypothesis import given
from hypothesis import strategies as st

import newstag
from newstag.deals.mentions import is_since, parse_date
from newstag.deals.merging import COLUMNS, deal_sheet, group
from newstag.deals.stages import stage_named
from newstag.features.cleaning import clean
from newstag.features.stories import Stories

DAY = 86_400


@pytest.fixture(scope="module")
def extracting():
    return newstag.load(extract=True)


def usd(millions):
    return {"text": f"${millions}M", "currency": "USD", "value": millions * 1e6}


def story(company="Lumora", day=1, label="fundraising", **fields):
    blank = {
        "counterparties": [],
        "amount": None,
        "valuation": None,
        "stage": None,
        "status": "announced",
    }
    told = {
        "label": label,
        "event": label,
        "confidence": 0.9,
        "source": "Ledger",
        "company": company,
    }
    unique = repr((company, day, label, fields))
    return blank | told | {"time": day and day * DAY, "headline": unique, "link": unique} | fields


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            RAISE,
            {
                "company": "Lumora Health",
                "stage": "series_a",
                "amount": "$12 million",
                "valuation": None,
            },
        ),
        (
            PURCHASE,
            {"company": "Pellham Trust", "counterparties": ["Northgate Bank"], "stage": None},
        ),
        (
            "Pellham sold to Northgate",
            {"company": "Pellham", "counterparties": ["Northgate"], "amount": None},
        ),
        ("Ardent leads $12M round in Lumora", {"company": "Lumora", "counterparties": ["Ardent"]}),
        (
            "Northgate Agrees To Buy Pellham For $2 Billion",
            {"company": "Pellham", "amount": "$2 Billion"},
        ),
        ("Northgate drops its bid for Pellham", {"status": "called_off"}),
        ("Northgate is in talks to buy Pellham", {"status": "proposed"}),
        ("Northgate to buy Pellham for $14 a share", {"amount": None}),
        (
            "Lumora raised $30 million at a $400 million valuation, "
            "bringing its total funding to $55 million",
            {"amount": "$30 million", "valuation": "$400 million"},
        ),
    ],
)
def test_fields(extracting, text, expected):
    deal = extracting.tag(text)["newstag"]["deal"]
    got = {k: v["text"] if isinstance(v, dict) else v for k, v in deal.items() if k in expected}
    assert got == expected


def test_other_news_has_no_deal(extracting):
    assert "deal" not in extracting.tag(OTHER)["newstag"]


@given(
    st.lists(
        st.sampled_from([*RAISE.split(), *PURCHASE.split(), "&amp;", "<b>", "¶", "-", "İ", "Inc."])
        | st.text(),
        min_size=1,
    )
)
def test_names_and_sums_are_substrings_of_the_cleaned_text(extracting, words):
    text = clean("News " + " ".join(words))
    (deal,) = extracting.extractor.extract(Stories.of([text], [""]), ["fundraising"])
    sums = [deal[field]["text"] for field in ("amount", "valuation") if deal[field]]
    assert all(part in text for part in [deal["company"] or "", *deal["counterparties"], *sums])


@pytest.mark.parametrize(
    ("text", "stage"),
    [
        ("Series A+", "series_a"),
        ("series-B-1", "series_b"),
        ("pre-Series A", "pre_series_a"),
        ("Pre-seed", "pre_seed"),
        ("a series of", None),
    ],
)
def test_round_names(text, stage):
    assert stage_named("round", text) == stage


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("2026-03-01T23:30:00-05:00", "2026-03-02 04:30"),
        ("Sun, 01 Mar 2026 23:30:00 EST", "2026-03-02 04:30"),
        (1772425800, "2026-03-02 04:30"),
        ("1772425800000", "2026-03-02 04:30"),
        ("Mon Mar 02 2026 12:30:00 GMT+0800 (China Standard Time)", "2026-03-02 04:30"),
        ("25/03/2026", "2026-03-25 00:00"),
        ("2026/03/02", "2026-03-02 00:00"),
        ("02/03/2026", None),
        ("March 2", None),
        (7, None),
        (None, None),
    ],
)
def test_dates_are_utc_or_unknown(written, utc):
    date = parse_date(written)
    assert (date and date.strftime("%Y-%m-%d %H:%M")) == utc


def test_reports_of_one_round_merge_and_keep_what_disagrees():
    (row,) = deal_sheet(
        [
            story(amount=usd(12), stage="series_a", status="proposed"),
            story("LUMORA Inc.", 2, amount=usd(12.4), counterparties=["Ardent"]),
            story(day=3, amount=usd(20), stage="series_a", counterparties=["Ardent Capital"]),
        ]
    )
    assert (row["amount"], row["status"], row["counterparties"]) == (
        12.4e6,
        "announced",
        ["Ardent"],
    )
    assert len(row["links"]) == 3 and row["other_sums"] == ["$20M"]


def test_a_shortened_name_merges_when_the_sum_agrees():
    assert len(deal_sheet([story(amount=usd(12)), story("Lumora Health", amount=usd(12))])) == 1


@pytest.mark.parametrize(
    "stories",
    [
        [story(stage="seed"), story(stage="series_a")],
        [story(), story(day=30)],
        [story(), story(label="m_and_a")],
        [story(amount=usd(5)), story(amount=usd(80))],
        [story("Lumora Health"), story("Lumora Energy")],
        [
            story(name, amount=usd(m), counterparties=["A"])
            for name, m in (("Pell", 900), ("Pell Oil", 4))
        ],
        [story(label="m_and_a", counterparties=[buyer]) for buyer in ("Northgate", "Corvane")],
        [
            story(target, label="m_and_a", counterparties=["Northgate"])
            for target in ("Pellham", None)
        ],
    ],
)
def test_different_deals_stay_apart(stories):
    assert len(deal_sheet(stories)) == 2


def test_a_dropped_bid_does_not_read_as_done():
    bid = {"label": "m_and_a", "counterparties": ["Northgate"]}
    assert (
        deal_sheet([story(day=2, status="called_off", **bid), story(**bid)])[0]["status"]
        == "called_off"
    )


@given(
    st.lists(
        st.builds(
            story,
            st.sampled_from(["A", "A B", "C", None]),
            st.none() | st.integers(1, 12),
            stage=st.sampled_from(["seed", None]),
        )
    )
)
def test_every_story_is_in_exactly_one_deal(stories):
    assert sorted(id(each) for deal in group(stories) for each in deal) == sorted(map(id, stories))


def test_raw_and_tagged_files_give_the_same_sheet(cli):
    raw = cli("deals", FEED)
    assert raw.status == 0 and any(len(row["links"]) == 2 for row in raw.records)
    for options in ([], ["--extract"]):
        assert cli("deals", stdin=cli("tag", FEED, *options).stdout).records == raw.records


def test_since_keeps_recent_and_undated_stories(cli):
    now = datetime.now(UTC)
    dated = [
        {"title": RAISE, "date": str(now - timedelta(hours=30))},
        {"title": PURCHASE, "date": str(now)},
    ]
    rows = cli(
        "deals", "--since", "24h", stdin=lines(*dated, "Tessaly raises $3M seed round")
    ).records
    assert [row["company"] for row in rows] == ["Pellham Trust", "Tessaly"]


def test_a_story_with_only_a_date_counts_for_all_of_that_day():
    assert is_since({"date": "2026-03-01"}, datetime(2026, 3, 1, 6, 30, tzinfo=UTC))
    assert not is_since({"date": "2026-02-28"}, datetime(2026, 3, 1, 6, 30, tzinfo=UTC))


@pytest.mark.parametrize("day", [None, 1])
def test_a_calling_off_of_unknown_hour_outranks_an_announcement(day):
    stories = [story(day=1.4, stage="ipo"), story(day=day, stage="ipo", status="called_off")]
    assert [row["status"] for row in deal_sheet(stories)] == ["called_off"]


def test_doubtful_edited_and_failed_results_do_not_spoil_the_sheet(cli):
    results = [
        {"label": None, "confidence": 0.6},
        {"label": "fundraising", "confidence": 0.9, "deal": {"company": "Lumora"}},
    ]
    records = [{"title": RAISE, "source": "cut \ud83d", "newstag": result} for result in results]
    done = cli(
        "deals", stdin=lines(*records, {"raw": "{", "newstag": {"error": "malformed", "line": 3}})
    )
    assert (done.status, [row["company"] for row in done.records]) == (0, ["Lumora Health"])


def test_a_sheet_has_its_columns_even_on_a_day_without_deals(cli):
    assert cli("deals", "-o", "morning.csv", stdin=lines(OTHER)).status == 0
    assert read_csv("morning.csv") == [list(COLUMNS)]


def test_an_extractor_can_be_trained_and_used(cli):
    assert (
        cli("train", LABELLED, "--arch", "deal-spans", "--set", "units=24", "-o", "x").status == 0
    )
    (record,) = cli("tag", "--extractor", "x", stdin=lines(RAISE)).records
    assert record["newstag"]["deal"]["amount"]["value"] == 12_000_000
    assert cli("tag", "-m", "x", FEED).failed_with("cannot tag with")
