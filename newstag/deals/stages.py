"""Where a deal stands, and the name of its round."""

import re

STATUSES = ("announced", "proposed", "called_off")
# The network says which of these a story is about; the text says which round.
STAGE_KINDS = (None, "round", "ipo", "follow_on")

_ROUND = re.compile(
    r"(?<![a-z])(?P<pre>pre[\s\-‑–]?)?(?:seed(?:ed)?|series[\s\-‑–]?(?P<letter>[a-k]))(?![a-z&])",
    re.I,
)


def kind_of(stage: str | None) -> str | None:
    return stage if stage in STAGE_KINDS else "round" if stage else None


def stage_named(kind: str | None, text: str) -> str | None:
    if kind != "round":
        return kind
    if not (found := _ROUND.search(text)):
        return None
    name = f"series_{found['letter'].lower()}" if found["letter"] else "seed"
    return f"pre_{name}" if found["pre"] else name
