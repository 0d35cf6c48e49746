"""The money grammar, shared by the word features and by deal extraction."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {name: value for value, names in spellings.items() for name in names.split("|")}


_CODES = (  # noqa: SIM905
    "USD EUR GBP JPY CNY INR CAD AUD NZD HKD SGD CHF SEK NOK DKK ISK PLN CZK HUF RUB UAH ILS AED "
    "SAR QAR KWD BHD OMR EGP NGN KES GHS ZAR BRL MXN ARS CLP KRW TWD THB MYR IDR PHP VND PKR BDT"
).split()
# These are also English words, so they count only in capitals.
_CAPITALS_ONLY = {"TRY": "TRY", "COP": "COP", "MAD": "MAD", "PEN": "PEN", "RON": "RON"}
# These are also labels ("R2", "N95"), so they count only with a scale.
_LETTERS = {"R": "ZAR", "N": "NGN", "RM": "MYR", "P": "PHP"}
_EITHER_SIDE = {code.lower(): code for code in _CODES} | _table(
    {
        "USD": "$|us$|u.s.$|$us", "EUR": "€|euro|euros", "GBP": "£|stg", "JPY": "¥|jp¥",
        "CNY": "rmb|cn¥", "INR": "₹", "KRW": "₩", "NGN": "₦", "ILS": "₪|nis", "RUB": "₽",
        "TRY": "₺", "PHP": "₱", "THB": "฿", "VND": "₫",
    }
)  # fmt: skip
_BEFORE = _EITHER_SIDE | _table(
    {
        "CAD": "c$|ca$|can$|cdn$", "AUD": "a$|au$|aus$", "HKD": "hk$", "SGD": "s$|sg$",
        "NZD": "nz$", "BRL": "r$", "TWD": "nt$|t$", "MXN": "mx$|mex$", "INR": "rs|rs.",
        "IDR": "rp", "AED": "dh|dhs", "KES": "ksh", "CHF": "sfr", "SEK": "skr", "NOK": "nkr",
        "DKK": "dkr", "BDT": "tk",
    }
)  # fmt: skip
# An empty code: several countries use the word, and the text does not say which.
_AFTER = _EITHER_SIDE | _table(
    {
        "USD": "dollar|dollars|dlr|dlrs|us dollars|u.s. dollars|u.s. dlrs",
        "CAD": "canadian dollars|canadian dlrs", "AUD": "australian dollars|australian dlrs",
        "HKD": "hong kong dollars|h.k. dlrs", "SGD": "singapore dollars",
        "NZD": "new zealand dollars", "TWD": "taiwan dollars",
        "GBP": "pound|pounds|sterling|pounds sterling|british pounds",
        "EGP": "egyptian pounds", "JPY": "yen|japanese yen", "CNY": "yuan|renminbi|chinese yuan",
        "INR": "rupee|rupees|indian rupees", "PKR": "pakistani rupees",
        "KRW": "won|korean won", "CHF": "swiss francs|swiss franc", "BRL": "reais|brazilian reais",
        "SEK": "kronor|swedish kronor|swedish crowns", "NOK": "norwegian kroner|norwegian crowns",
        "DKK": "danish kroner|danish crowns", "RUB": "rubles|roubles", "ZAR": "rand",
        "NGN": "naira", "ILS": "shekels", "PLN": "zloty|zlotys", "MYR": "ringgit", "THB": "baht",
        "IDR": "rupiah", "MXN": "mexican pesos", "SAR": "saudi riyals", "AED": "uae dirhams",
        "": "pesos|francs|kroner|crowns|dirham|dirhams|riyals|dinars|lira|shillings",
    }
)  # fmt: skip
_EXPONENTS = _table(
    {
        "3": "k|thousand", "5": "lakh|lakhs|lac|lacs", "7": "cr|crore|crores",
        "6": "m|mm|mn|mln|mil|mill|mio|million|millions", "9": "b|bn|bln|bil|billion|billions",
        "12": "t|tn|trn|trln|trillion|lakh crore|lakh cr",
    }
)  # fmt: skip


def _any_of(names: Iterable[str]) -> str:
    longest_first = sorted(names, key=len, reverse=True)
    return "|".join(re.escape(name).replace(r"\$", " ?\\$") for name in longest_first)


_NUMBER = r"[0-9]{1,3}(?:[ '’][0-9]{3})+(?![0-9%])|[0-9]+(?:[.,][0-9]+)*"
_JOINER = " -‐‑"
# A single letter after a space is a scale only if it starts no name ("$5 T-shirt", "$9 M&A").
# A whole word is one even where the space after it was lost ("€1 millionto").
_SCALE = (
    rf"[{re.escape(_JOINER)}]?(?:(?:{_any_of(_EXPONENTS)})(?![^\W\d_]|&)(?<! [tb](?=-))"
    r"|(?:m|b|tr)illion(?!aire))"
)
_DIGITS = re.compile(r"[0-9]+")
_TAIL = re.compile(
    rf"(?P<low>{_NUMBER})(?P<low_scale>{_SCALE})?"
    rf"(?:(?P<dash> ?[-‐‑–—] ?| to | and )(?:[a-z]{{0,3}}[$€£¥₹])?"
    rf"(?P<high>{_NUMBER})(?P<high_scale>{_SCALE})?)?",
    re.I | re.A,
)
_CURRENCY_AFTER = re.compile(
    rf"(?: \((?P<code>{'|'.join(_CODES)})\)|[ -]?(?P<name>{_any_of(_AFTER)}|canadian(?! [a-z])))"
    r"(?!\w| ?[$€£]?\d)",
    re.I | re.A,
)
_MARK_BEFORE = re.compile(r"((?<![A-Za-z])[A-Za-z][A-Za-z.]{0,3} ?)?([$€£¥₹₩₦₪₽₺₱฿₫]?) ?\Z")
# Several currencies use each of these marks, so a name after the sum settles which.
_SHARED_MARKS = {"$": "dollars|dlrs|pesos|canadian", "¥": "yuan|renminbi", "Rs": "rupees"}
_RAISED_TO = re.compile(r"\b(?:by|from|another|additional|adds?|added) \Z", re.I)
_ALSO_WORDS = ("won", "pound", "pounds", "rand", "crowns")
_MAX_DIGITS = 24


class Money(NamedTuple):
    start: int
    end: int
    currency: str | None
    value: int | float  # Of a range, the upper end.


def _amount(number: str, scale: str | None, dollars: bool = False) -> Decimal:
    groups = re.split("[.,]", re.sub("[ '’]", "", number))
    marks = re.findall("[.,]", number)
    # The last mark is a decimal point unless it is a thousands mark: "1,250", "1.250.000", and
    # "€1.250" with no scale. So "12,5" and "1.234,56" have decimal commas.
    grouping = len(groups[-1]) == 3 and len(set(marks)) == 1 and groups[0] != "0"
    grouping &= len(marks) > 1 or marks == [","] or not (scale or dollars)
    decimals = groups.pop() if marks and not grouping else "0"
    exponent = _EXPONENTS[scale.lower().lstrip(_JOINER)] if scale else "0"
    return Decimal(f"{''.join(groups)}.{decimals}e{exponent}")


def _currency_before(text: str, at: int, floor: int, scaled: bool) -> tuple[int, str] | None:
    mark = _MARK_BEFORE.search(text, max(at - 7, floor), at)
    if not mark:
        return None
    letters, symbol = (mark[1] or "").strip(), mark[2]
    spaced = bool(mark[1]) and mark[1] != letters
    # In "raises a $5M round" the "a" is no Australian dollar; nor is the "A" of "Series A $5M".
    if letters and not (spaced and symbol and len(letters) == 1):
        code = _BEFORE.get((letters + symbol).lower()) or _CAPITALS_ONLY.get(letters)
        if symbol and spaced and letters.lower() in ("can", "us") and not letters.isupper():
            code = None
        if symbol and letters.upper() in _CODES:
            code = letters.upper()
        if scaled and not (spaced and len(letters) == 1):
            code = code or _LETTERS.get(letters + symbol)
        if code or (symbol == "$" and letters.isupper() and len(letters) < 4 and not spaced):
            return mark.start(), code or ""  # Some other country's dollar.
    return (mark.start(2), _BEFORE[symbol]) if symbol else None


def _is_range(tail: re.Match[str], text: str, start: int) -> bool:
    """Tells "$5-7 million" from "$5M - 2024" and from "by $5M to $20M"."""
    if not tail["high"] or len(tail["high"]) > _MAX_DIGITS:
        return False
    low = _amount(tail["low"], tail["low_scale"] or tail["high_scale"])
    high = _amount(tail["high"], tail["high_scale"])
    dash, preceding = tail["dash"].lower(), text[max(start - 12, 0) : start].lower()
    if dash == " and " and not preceding.endswith("between "):
        return False
    if tail["high_scale"] and not tail["low_scale"]:
        return low < high  # They share the scale.
    return low < high <= 4 * low and not (dash == " to " and _RAISED_TO.search(preceding))


def find_money(text: str) -> Iterator[Money]:
    """Sums with a currency, in single-spaced text. Anchoring on digits keeps the scan cheap."""
    position = 0
    while digits := _DIGITS.search(text, position):
        tail = _TAIL.match(text, digits.start())
        assert tail
        floor, position = position, max(tail.end("low"), tail.end("low_scale"))
        if len(tail["low"]) > _MAX_DIGITS:
            continue
        scaled = bool(tail["low_scale"] or tail["high_scale"])
        before = _currency_before(text, tail.start(), floor, scaled)
        start, currency = before or (tail.start(), "")
        side = "high" if _is_range(tail, text, start) else "low"
        end = tail.end() if side == "high" else position
        scale = tail[f"{side}_scale"]
        if after := _CURRENCY_AFTER.match(text, end):
            name = (after["code"] or after["name"]).lower().replace(" $", "$")
            named = _AFTER.get(name, "CAD")
            kinds = _SHARED_MARKS.get(text[start : tail.start()].strip(". "))
            # Without a scale, "50 pounds" is a weight and "in 2024 won" a verb.
            if not before and (scale or name not in _ALSO_WORDS) and name != "canadian":
                before, currency, end = (start, ""), named, after.end()
            elif kinds and (name.upper() in _CODES or re.search(kinds, name)) and named != currency:
                currency, end = named, after.end()
        if before:
            value = _amount(tail[side], scale, currency == "USD")
            position = end
            whole = value == int(value)
            yield Money(start, end, currency or None, int(value) if whole else float(value))
