"""Exact-match scores for extracted deals."""

from collections.abc import Sequence
from typing import Any

from newstag.deals.names import name_key
from newstag.evaluation.metrics import precision_recall_f1
from newstag.features.money import find_money

FIELDS = ("company", "counterparties", "amount", "valuation", "stage")

Deal = dict[str, Any]


def _answers(deal: Deal | None, field: str) -> set[Any]:
    value = (deal or {}).get(field)
    if not value:
        return set()
    if field in ("amount", "valuation"):
        if isinstance(value, dict) and "value" in value:
            return {(value.get("currency"), value["value"])}
        text = value.get("text") if isinstance(value, dict) else value
        return {money[2:] for money in find_money(str(text))} or {str(text)}
    return {name_key(str(name)) for name in (value if isinstance(value, list) else [value])}


def score_deals(true: Sequence[Deal], found: Sequence[Deal | None]) -> dict[str, Any]:
    """End to end: `found` is None where the model saw no deal, which misses every field."""
    pairs = list(zip(true, found, strict=True))
    scores: dict[str, Any] = {"deals": len(pairs)}
    for field in FIELDS:
        sets = [(_answers(a, field), _answers(b, field)) for a, b in pairs]
        right, stated, given = (
            sum(n) for n in zip(*((len(a & b), len(a), len(b)) for a, b in sets), strict=True)
        )
        scores[field] = precision_recall_f1(right, given, stated) | {"support": stated}
    statuses = [(a["status"], b and b["status"]) for a, b in pairs if a.get("status")]
    scores["status_accuracy"] = sum(a == b for a, b in statuses) / (len(statuses) or 1)
    scores["called_off"] = sum(a == "called_off" for a, _ in statuses)
    scores["called_off_caught"] = statuses.count(("called_off", "called_off"))
    return scores
