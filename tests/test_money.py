import pytest
from hypothesis import given
from hypothesis import strategies as st

from newstag.features.money import find_money


def found(text):
    return [(text[m.start : m.end], m.currency, m.value) for m in find_money(text)]


@pytest.mark.parametrize(
    ("written", "currency", "value"),
    [
        ("$40.6 million", "USD", 40_600_000),
        ("US$40.6M", "USD", 40_600_000),
        ("US $2B", "USD", 2_000_000_000),
        ("€12m", "EUR", 12_000_000),
        ("USD 12 mln", "USD", 12_000_000),
        ("usd 12 mln", "USD", 12_000_000),
        ("Rs 100 crore", "INR", 1_000_000_000),
        ("Rs. 1,00,000", "INR", 100_000),
        ("₹75 lakh", "INR", 7_500_000),
        ("Rs 1.2 lakh crore", "INR", 1_200_000_000_000),
        ("C$8mn", "CAD", 8_000_000),
        ("A$450k", "AUD", 450_000),
        ("HK$3.1bn", "HKD", 3_100_000_000),
        ("R$ 20 million", "BRL", 20_000_000),
        ("R300 million", "ZAR", 300_000_000),
        ("CAD $5m", "CAD", 5_000_000),
        ("$5 million CAD", "CAD", 5_000_000),
        ("€12,5 million", "EUR", 12_500_000),
        ("€1.250.000", "EUR", 1_250_000),
        ("€1.234,56", "EUR", 1234.56),
        ("€750 000", "EUR", 750_000),
        ("$1,250 million", "USD", 1_250_000_000),
        ("$1.125 billion", "USD", 1_125_000_000),
        ("$0.125", "USD", 0.125),
        ("12 million euros", "EUR", 12_000_000),
        ("30M€", "EUR", 30_000_000),
        ("45 mln dlrs", "USD", 45_000_000),
        ("80 billion won", "KRW", 80_000_000_000),
        ("9 million pesos", None, 9_000_000),
        ("$5-7 million", "USD", 7_000_000),
        ("$800M to $1.2B", "USD", 1_200_000_000),
        ("$10-50 million", "USD", 50_000_000),
        ("$40.6‑million", "USD", 40_600_000),
        ("€2 500 million", "EUR", 2_500_000_000),
        ("$2.125", "USD", 2.125),
        ("J$500 million", None, 500_000_000),
        ("$40 million (CAD)", "CAD", 40_000_000),
        ("¥5 billion yuan", "CNY", 5_000_000_000),
        ("$3-billion", "USD", 3_000_000_000),
    ],
)
def test_a_sum_is_read_whole(written, currency, value):
    assert found(f"It raised a {written} round") == [(written, currency, value)]


@pytest.mark.parametrize(
    "text",
    ["12 million users", "in 2024 won", "try 5 things", "50 pounds", "the R2 model", "3/4/2025"],
)
def test_other_numbers_are_no_sums(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "sums"),
    [
        ("Series A $5M", [("$5M", "USD", 5e6)]),
        ("Lumoraraised$5M", [("$5M", "USD", 5e6)]),
        ("gives us $5M", [("$5M", "USD", 5e6)]),
        ("between $5 and $7 million", [("$5 and $7 million", "USD", 7e6)]),
        ("$5M and $7M", [("$5M", "USD", 5e6), ("$7M", "USD", 7e6)]),
        ("a $5M Canadian startup", [("$5M", "USD", 5e6)]),
        ("€1 millionto grow", [("€1 million", "EUR", 1e6)]),
        ("a $5 T-shirt", [("$5", "USD", 5)]),
        ("$5M - 2024 report", [("$5M", "USD", 5e6)]),
        ("up from $5M to $8M", [("$5M", "USD", 5e6), ("$8M", "USD", 8e6)]),
        ("£2m ($2.6m)", [("£2m", "GBP", 2e6), ("$2.6m", "USD", 2.6e6)]),
    ],
)
def test_neighbours_do_not_change_a_sum(text, sums):
    assert found(text) == sums


@given(
    st.integers(1, 99_999),
    st.sampled_from([("k", 3), (" million", 6), ("bn", 9)]),
    st.sampled_from(".,"),
)
def test_values_are_exact(hundredths, scale, point):
    text = f"€{hundredths // 100}{point}{hundredths % 100:02}{scale[0]}"
    assert found(text) == [(text, "EUR", hundredths * 10 ** (scale[1] - 2))]


@given(
    st.lists(
        st.sampled_from(
            [*"$€019.,- \nmbkKİſ", " to ", "US", "USD", " dollars", "Rs", "lakh", " cr"]
        )
    )
)
def test_sums_never_overlap_and_stand_alone(pieces):
    text = "".join(pieces)
    sums = list(find_money(text))
    assert all(a.end <= b.start for a, b in zip(sums, sums[1:], strict=False))
    assert all(m.start < m.end and m.value >= 0 for m in sums)
