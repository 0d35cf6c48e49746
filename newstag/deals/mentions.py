"""One story's report of a deal: its fields, and when and where it was published."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from newstag.errors import UsageError
from newstag.records.fields import RESULT_KEY, Record, first_text, values

_DATE_KEYS = ("published", "publishedAt", "published_at", "pubDate", "pub_date", "published_utc",
              "time_published", "date_published", "datetime", "date", "timestamp", "time",
              "created_at", "updated")  # fmt: skip
_SOURCE_KEYS = ("source", "source.name", "publisher", "publisher.name", "site", "outlet")
_LINK_KEYS = ("url", "link", "article_url", "web_url")
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
          "UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "JST": 9}  # fmt: skip
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_date(value: object) -> datetime | None:
    """In UTC, which a date without a zone is taken to be. None rather than a guess at 01/02/2026."""
    text = str(value).strip()
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        try:
            date = datetime.fromisoformat(text)
        except ValueError:
            # Whatever the text leaves open comes out differently in the two readings.
            date, other = (
                parser.parse(text[:80], default=default, dayfirst=day_first, tzinfos=_offset)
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
    return seconds if seconds is not None else _ZONES.get(name or "UTC", 0) * 3600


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


def earlier_result(record: Record) -> dict[str, Any] | None:
    """What `newstag tag` wrote into a JSON record, if it did."""
    result = record.get(RESULT_KEY)
    usable = isinstance(result, dict) and isinstance(result.get("confidence"), int | float)
    return dict(result) if usable else None  # type: ignore[arg-type]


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
