"""Markup, entities, links and invisible characters out; the words stay as written."""

import html
import re
from unicodedata import is_normalized, normalize

MAX_CHARACTERS = 4_000
_MAX_MARKUP = 200_000

_INLINE = "a|abbr|b|cite|code|em|font|i|mark|small|span|strong|sub|sup|u|wbr"
_BLOCK = (
    "article|aside|blockquote|body|br|center|dd|div|dl|dt|footer|h[1-6]|header|hr|html|iframe|img|"
    "li|main|ol|p|picture|pre|section|source|table|tbody|td|th|thead|time|tr|ul|video"
)
# Every pattern stops at the next "<" or runs to the end once, which keeps the time linear.
_UNREAD = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|figure|figcaption|head)(?:\s++[\w-]++=[^<>]*|\s*)>"
    r".*?(?:</\1\s*>|\Z)",
    re.I | re.S,
)
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE})(?:\s[^<>]*)?/?>|<!\[CDATA\[|\]\]>", re.I)
# Wires put names and tickers in angle brackets, so an unknown tag needs an attribute or a slash.
_BLOCK_TAG = re.compile(
    rf"<(?:{_BLOCK})(?:\s[^<>]*)?/?>|</[\w:-]++>|<[\w:-]++\s++[\w:-]++=[^<>]*>|<!doctype[^<>]*>",
    re.I,
)
# A bare "&copy" or "&para" is more often text ("Smith&para") than an entity.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,30});", re.I)
_LINK = re.compile(r"https?://\S+", re.I)
_INVISIBLE = re.compile("[\x00-\x08\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]")


def clean(text: str) -> str:
    text = text[:_MAX_MARKUP]
    for _ in range(2):  # Feeds often escape their markup twice.
        if "<" in text:
            text = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", _UNREAD.sub(" ", text)))
        if "&" not in text:
            break
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = text.lstrip()[: 2 * MAX_CHARACTERS]
    if "://" in text:
        text = _LINK.sub(" ", text)
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return single_spaced(normalize("NFC", text))[:MAX_CHARACTERS]


def single_spaced(text: str) -> str:
    """`clean_all` leaves this to the few readers that mind, which keeps it off the fastest path."""
    return " ".join(text.split())


def clean_all(texts: list[str]) -> list[str]:
    """Most texts need nothing, and finding that out is far cheaper than cleaning them."""
    return [
        clean(text)
        if "<" in text
        or ("&" in text and ";" in text)
        or ("/" in text and "://" in text)
        or len(text) > MAX_CHARACTERS
        or not (text.isascii() or (text.isprintable() and is_normalized("NFC", text)))
        else text.strip()
        for text in texts
    ]
