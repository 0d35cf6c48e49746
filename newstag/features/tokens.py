"""Text to tokens, with prefixes and suffixes split off (Hui 2020, section 4.4)."""

import re
from collections.abc import Container

from newstag.features.cleaning import single_spaced
from newstag.features.money import find_money

_TOKEN = re.compile(
    r"""(?:[A-Za-z]\.){2,}                      # U.S., I.P.O.
      | \d+(?:[.,:/]\d+)+[^\W\d_]*              # 1,200.5, 3/4
      | (?i:[^\W_]+\.(?:com|ai|io|co|net|org))\b  # Lumora.ai
      | [^\W_]{1,2}&[^\W_]{1,2}\b               # M&A
      | [^\W_]+?(?=(?i:n['’]t)\b) | (?i:n['’]t|(?<=\w)['’](?:s|re|ve|ll|d|m))\b
      | [^\W_]+
      | (?<!\w)[-‐‑] | [-‐‑](?!\w)              # a hyphen inside a word only splits it
      | \.\.\. | [^\s\-‐‑]""",
    re.X,
)
_PREFIXES = ("counter", "under", "inter", "micro", "multi", "super", "cyber", "anti", "mega",
             "over", "post", "semi", "non", "out", "mis", "un")  # fmt: skip
# These begin many words by accident (research, coach, present), so they never split a
# word of the dictionary.
_WEAK_PREFIXES = ("pre", "sub", "dis", "bio", "re", "co", "de")
SUFFIXES = ("ization", "isation", "ability", "ments", "ment", "ness", "less", "able", "like",
             "ship", "wide", "ing", "ers", "ful", "ed", "er", "ly", "es", "s")  # fmt: skip
_MIN_STEM = 4
# Stripping the link from a name often takes its spaces too: "led byArdent", "Lumoraraised".
_GLUED = re.compile(
    r"(by|from|and|with|of|including|startup|fintech|platform|firm|company|acquire[sd]?)?"
    r"([A-Z]\w+?)(?:(raise[sd]|secure[sd]|acquire[sd]|announce[sd]|close[sd]|agreed|has$)(\w*))?"
)


class Sum(str):
    """A sum of money, which stays one token however it is spelled."""

    __slots__ = ()

    def __hash__(self) -> int:
        # Caches must keep it apart from the same characters where they are not a sum.
        return ~super().__hash__()


def chunks(text: str, limit: int) -> list[str]:
    """The first `limit` or so runs between spaces, with each sum of money kept whole."""
    text = single_spaced(text)[: 12 * limit]
    found: list[str] = []
    position = 0
    for money in find_money(text):
        found += text[position : money.start].split()
        found.append(Sum(text[money.start : money.end]))
        position = money.end
    return (found + text[position:].split())[:limit]


def split_chunk(chunk: str) -> list[str]:
    return [chunk] if chunk.isalpha() or isinstance(chunk, Sum) else _TOKEN.findall(chunk)


def split_affixes(token: str, vocabulary: Container[str], lexicon: Container[str]) -> list[str]:
    """An unknown word splits where a known affix leaves a known English stem."""
    word = token.lower()
    if word in vocabulary or not (word.isascii() and word.isalpha()):
        return [token]

    def is_stem(stem: str) -> bool:
        return len(stem) >= _MIN_STEM and stem in vocabulary and stem in lexicon

    prefixes = _PREFIXES if word in lexicon else _PREFIXES + _WEAK_PREFIXES
    if word.startswith(prefixes):
        for prefix in prefixes:
            if word.startswith(prefix) and is_stem(word[len(prefix) :]):
                return [token[: len(prefix)], token[len(prefix) :]]
    if word.endswith(SUFFIXES):
        for suffix in SUFFIXES:
            if word.endswith(suffix) and is_stem(word[: -len(suffix)]):
                return [token[: -len(suffix)], token[-len(suffix) :]]
    glued = None if word in lexicon else _GLUED.fullmatch(token)
    return list(filter(None, glued.groups())) if glued else [token]
