"""One story's report of a deal: its fields, and when and where it was published."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import Any

from dateutil import parser

from newstag.deals.stages import STATUSES
from newstag.errors import UsageError
from newstag.records.fields import RESULT_KEY, Record, first_text, values

_DATE_KEYS = ("published", "publishedAt", "published_at", "pubDate", "pub_date", "published_utc",
              "time_published", "date_published", "datetime", "date", "timestamp", "time",
              "created_at", "updated")  # fmt: skip
_SOURCE_KEYS = ("source", "source.name", "publisher", "publisher.name", "site", "outlet")
_LINK_KEYS = ("url", "link", "article_url", "web_url")
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
          "ET": -5, "CT": -6, "PT": -8, "BST": 1, "CET": 1, "CEST": 2, "IST": 5.5, "SGT": 8,
          "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}  # fmt: skip
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_date(value: object) -> datetime | None:
    """In UTC, as a date without a known zone is taken to be. None for an ambiguous 01/02/2026."""
    text = str(value).strip()
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        try:
            date = datetime.fromisoformat(text)
        except ValueError:
            # dateutil reads JavaScript's "GMT+0800 (China Standard Time)" with the other sign.
            text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$", "", text[:80])
            # Whatever the text leaves open comes out differently in the two readings.
            date, other = (
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
                for default, day_first in (
                    (datetime(2000, 1, 1), False),
                    (datetime(2004, 3, 3), not text[:4].isdigit()),
                )
            )
            if date != other:
                return None
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    return None


def _offset(name: str | None, seconds: int | None) -> int:
    return seconds if seconds is not None else int(_ZONES.get(name or "", 0) * 3600)


def parse_since(text: str) -> datetime:
    if span := re.fullmatch(r"(\d{1,4})\s*([mhdw])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{_UNITS[span[2]]: int(span[1])})
    if date := parse_date(text):
        return date
    raise UsageError(
        f"--since takes a span such as 24h or 7d, or a date such as 2026-03-01, not '{text}'."
    )


def date_of(record: Record) -> datetime | None:
    return next(filter(None, map(parse_date, values(record, _DATE_KEYS))), None)


def is_since(record: Record, since: datetime) -> bool:
    """An undated story may be; so may one that has only the date of `since`."""
    date = date_of(record)
    return not date or date >= since or (date.time() == time.min and date.date() == since.date())


def earlier_result(record: Record) -> dict[str, Any] | None:
    """What `newstag tag` wrote into a JSON record, as far as it is whole."""
    result = record.get(RESULT_KEY)
    if not isinstance(result, dict):
        return None
    if result.get("error") and isinstance(result.get("line"), int):  # It was reported then.
        return {"error": result["error"]}
    if not (
        isinstance(result.get("label"), str) and type(result.get("confidence")) in (int, float)
    ):
        return None
    deal = result.get("deal")
    return result | {"deal": deal if _is_whole(deal) else None}


def _is_whole(deal: Any) -> bool:
    match deal:
        case {
            "company": str() | None,
            "counterparties": list(names),
            "amount": {"text": str(), "currency": str() | None, "value": int() | float()} | None,
            "valuation": {"text": str(), "currency": str() | None, "value": int() | float()} | None,
            "stage": str() | None,
            "status": status,
        }:
            return status in STATUSES and all(isinstance(name, str) for name in names)
    return False


def mention(record: Record, result: dict[str, Any], headline: str) -> dict[str, Any]:
    date = date_of(record)
    return {
        "time": date.timestamp() if date else None,
        "label": result["label"],
        "event": result.get("event") or result["label"],
        "confidence": result["confidence"],
        "headline": headline[:300],
        "source": first_text(record, _SOURCE_KEYS),
        "link": first_text(record, _LINK_KEYS),
        **result["deal"],
    }
