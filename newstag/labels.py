"""The three labels and six events of the shipped models, and how people spell labels."""

import re

FUNDRAISING, M_AND_A, GENERAL = "fundraising", "m_and_a", "general"
DEAL_LABELS = (FUNDRAISING, M_AND_A)

LABEL_OF_EVENT = {
    "private_round": FUNDRAISING,
    "public_offering": FUNDRAISING,
    "m_and_a": M_AND_A,
    "debt_or_grant": GENERAL,
    "fund_close": GENERAL,
    "other": GENERAL,
}

_SPELLINGS = {
    FUNDRAISING: "fundraising fundraise fundraisingnews",
    M_AND_A: "manda mna mandanews mergerandacquisition mergersandacquisitions "
    "mergersacquisitions mergeracquisition",
    GENERAL: "general generalnews",
}
_MISSING = ("n/a", "#n/a", "nan", "null", "?")
_OURS = {spelling: label for label, all_ in _SPELLINGS.items() for spelling in all_.split()}


def canonical(value: object) -> str:
    """One name for all spellings of a label; empty if the value is no label."""
    if not isinstance(value, str | int | float) or value != value:
        return ""
    name = "_".join(str(value).casefold().split())
    # Spreadsheets and data frames turn 1 into 1.0.
    name = re.sub(r"^(-?\d+)\.0+$", r"\1", name)
    if name in _MISSING:
        return ""
    return _OURS.get(re.sub(r"[\W_]", "", name.replace("&amp;", "&").replace("&", "and")), name)
