"""Where a deal stands, and the name of its round."""

import re

STATUSES = ("announced", "proposed", "called_off")
# The network says which of these a story is about; the text says which round.
STAGE_KINDS = (None, "round", "ipo", "follow_on")

_ROUND = re.compile(
    r"(?<![a-z])(?P<pre>pre[\s\-‑–]?)?(?:seed(?:ed)?|series[\s\-‑–]?(?P<letter>[a-k]))(?![a-z&])",
    re.I,
)


_ENDING = re.compile(
    r"\b(?:abandon|terminat|scrap|withdr[ae]w|reject|rebuff|spurn|postpon|shelv|collaps|cancel|"
    r"den(?:y|ie)|call(?:s|ed|ing)? off|(?:walk|back)\w* (?:away|out)|f[ae]ll\w* (?:through|apart)|"
    r"(?:block|pull|drop|halt|delay|pause|end|suspend|ditch|fail|kill)(?:s|e?d|ped)?\b)",
    re.I,
)


def called_off_odds(text: str) -> float:
    """What to multiply the model's odds by. Called-off deals are too rare for it to learn well,
    and one that reads as done is the dearest mistake."""
    return 12 if _ENDING.search(text) else 1


def kind_of(stage: str | None) -> str | None:
    return stage if stage in STAGE_KINDS else "round" if stage else None


def stage_named(kind: str | None, text: str) -> str | None:
    if kind != "round":
        return kind
    if not (found := _ROUND.search(text)):
        return None
    name = f"series_{found['letter'].lower()}" if found["letter"] else "seed"
    return f"pre_{name}" if found["pre"] else name
