"""Kim's cleaning, as Wei and Chen (2018, section 3.2) apply it."""

import re

# Lower case; special characters dropped; "n't", "'s" and a few marks stand as words, as in GloVe.
_WORD = re.compile(r"[a-z0-9]+?(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|[a-z0-9]+|[,!?()]")


def kim_words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))
