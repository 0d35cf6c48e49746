"""When two spellings are the same party."""

import re
import unicodedata
from functools import lru_cache

_LEGAL = "inc|incorporated|corp|corporation|co|ltd|limited|llc|llp|lp|plc|ag|sa|nv|bv|se|ab|asa|oyj|gmbh|spa|pty|pte|pvt"  # noqa: E501
_LEGAL_SUFFIX = re.compile(rf"(?<=\S)(?:,?\s+(?:{_LEGAL})\.?)+$", re.I)


def bare(name: str) -> str:
    """Without a legal suffix; still a substring of the name."""
    stripped = _LEGAL_SUFFIX.sub("", name)
    return name if stripped.endswith("&") else stripped


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """Without case, accents, punctuation or legal suffix."""
    plain = unicodedata.normalize("NFKD", bare(name.replace(".", ""))).casefold()
    return tuple(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f'’]", "", plain)))


def name_key(name: str) -> str:
    return "".join(name_words(name))
