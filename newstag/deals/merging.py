"""Stories about the same deal become one row. A wrong merge hides a deal, so doubt keeps apart."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from newstag.deals.names import name_key, name_words
from newstag.deals.spans import precision, same_sum
from newstag.labels import M_AND_A

COLUMNS = ("date", "event", "status", "company", "counterparties", "amount", "currency",
           "valuation", "stage", "confidence", "headline", "sources", "links",
           "other_sums")  # fmt: skip
WINDOW_DAYS = 4
_COMPARED = 16  # Deals of a name, and stories of a deal. Bounding both keeps the time linear.

Mention = dict[str, Any]


def _sum(money: dict[str, Any]) -> tuple[Any, float]:
    return money["currency"], money["value"]


def _alike(a: str, b: str) -> bool:
    """The same name, or one is the start of the other."""
    x, y = name_words(a), name_words(b)
    return name_key(a) == name_key(b) or bool(x and y and x[: len(y)] == y[: len(x)])


def _shared_party(a: Mention, b: Mention) -> bool:
    named = 1 if a["label"] == M_AND_A else None  # After the buyer come its rivals.
    return any(
        _alike(x, y) for x in a["counterparties"][:named] for y in b["counterparties"][:named]
    )


def _sums_agree(a: Mention, b: Mention, field: str) -> bool | None:
    """None where they cannot be compared."""
    if a[field] and b[field] and a[field]["currency"] == b[field]["currency"]:
        return same_sum(_sum(a[field]), _sum(b[field]))
    return None


def _differ(a: Mention, b: Mention) -> bool:
    """Is there a sign that they are different deals?"""
    if a["label"] != b["label"] or (
        a["event"] != b["event"] and a["label"] not in (a["event"], b["event"])
    ):
        return True
    if a["stage"] and b["stage"] and a["stage"] != b["stage"]:
        return True
    if a["company"] and b["company"] and not _alike(a["company"], b["company"]):
        return True
    shared, sums_agree = _shared_party(a, b), _sums_agree(a, b, "amount")
    if a["counterparties"] and b["counterparties"] and not shared:
        # Rival bids are two deals, but two reports of a round may name different investors.
        return a["label"] == M_AND_A or not (sums_agree or (a["stage"] and b["stage"]))
    if sums_agree or not (a["amount"] and b["amount"]):
        return False
    same_stage = a["stage"] and a["stage"] == b["stage"] != "follow_on"
    same_name = name_key(a["company"] or "") == name_key(b["company"] or "")
    return not (same_name and (shared or same_stage or _sums_agree(a, b, "valuation")))


def _agree(a: Mention, b: Mention) -> bool:
    """Is there enough to say that they are the same deal?"""
    dated = a["time"] is not None and b["time"] is not None
    if dated and abs(a["time"] - b["time"]) > WINDOW_DAYS * 86_400:
        return False
    if a["headline"] == b["headline"] and a["company"]:
        return True
    shared = _shared_party(a, b)
    sums_agree = _sums_agree(a, b, "amount") or _sums_agree(a, b, "valuation")
    if not (a["company"] and b["company"]):
        return bool(shared and sums_agree)
    # A name alone is not enough: a company in the news may well have two deals under way.
    same_name = name_key(a["company"]) == name_key(b["company"])
    same_stage = a["stage"] and a["stage"] == b["stage"] != "follow_on"
    return bool(shared or sums_agree or (same_name and (same_stage or (dated and _reworded(a, b)))))


def _reworded(a: Mention, b: Mention) -> bool:
    x, y = (set(name_words(each["headline"])) for each in (a, b))
    return len(x & y) >= 0.6 * len(x | y)


def group(mentions: Iterable[Mention]) -> list[list[Mention]]:
    """Each deal's stories, oldest first; undated ones come last."""
    deals: list[list[Mention]] = []
    recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    for new in sorted(mentions, key=lambda each: (each["time"] is None, each["time"])):
        names = filter(None, [new["company"], *new["counterparties"][:1]])
        keys = {name_key(name)[:4] for name in names} | {name_key(new["headline"])}
        matches = [
            index
            for index in sorted({index for key in keys for index in recent[key]})
            if _belongs(new, deals[index])
        ]
        # A vague story that fits two rival deals belongs to neither, unless it repeats one.
        if len(matches) > 1:
            matches = [i for i in matches if _repeats(new, deals[i])]
        if not matches:
            matches = [len(deals)]
            deals.append([])
        deals[matches[-1]].append(new)
        for key in keys:
            if matches[-1] not in recent[key]:
                recent[key].append(matches[-1])
    return deals


def _sample(deal: list[Mention]) -> list[Mention]:
    return deal if len(deal) <= _COMPARED else deal[: _COMPARED // 2] + deal[-_COMPARED // 2 :]


def _belongs(new: Mention, deal: list[Mention]) -> bool:
    told = _sample(deal)
    if new["link"] and any(
        (old["link"], old["headline"]) == (new["link"], new["headline"]) for old in told
    ):
        return True
    return not any(_differ(new, old) for old in told) and any(_agree(new, old) for old in told)


def _repeats(new: Mention, deal: list[Mention]) -> bool:
    return any(
        old["headline"] == new["headline"]
        or _shared_party(new, old)
        or _sums_agree(new, old, "amount")
        for old in _sample(deal)
    )


def _commonest(values: Iterable[Any]) -> Any:
    counts = Counter(filter(None, values))
    return max(counts, key=counts.__getitem__, default=None)


def _settle(sums: list[dict[str, Any]]) -> tuple[dict[str, Any] | None, list[str]]:
    """The sum that most stories give, in its most precise form; and those that differ from it."""
    if not sums:
        return None, []
    usual = _commonest(map(_sum, sums))
    best = max((s for s in sums if same_sum(_sum(s), usual)), key=lambda s: precision(s["value"]))
    roundings = [float(f"{best['value']:.{digits}g}") for digits in range(1, 17)]
    others = (s for s in sums if s["value"] not in roundings or not same_sum(_sum(s), _sum(best)))
    return best, list({_sum(s): s["text"] for s in others}.values())


def _deciding(deal: list[Mention]) -> Mention:
    """The latest story that is more than a rumour. Only a surely later one undoes a calling-off."""

    def rank(story: Mention) -> tuple[bool, float]:
        time = story["time"] or 0
        if story["status"] == "called_off":
            time = time + 86_400 if time else math.inf
        return story["status"] != "proposed", time

    return max(deal, key=rank)


def row(deal: list[Mention]) -> dict[str, Any]:
    latest = _deciding(deal)
    amount, others = _settle([each["amount"] for each in deal if each["amount"]])
    valuation, other_valuations = _settle([each["valuation"] for each in deal if each["valuation"]])
    if amount and valuation and amount["currency"] != valuation["currency"]:
        other_valuations.insert(0, valuation["text"])
        valuation = None
    parties: list[str] = []
    for name in dict.fromkeys(name for each in deal for name in each["counterparties"]):
        if not any(_alike(name, known) for known in parties[-4 * _COMPARED :]):
            parties.append(name)
    time = max(each["time"] or 0 for each in deal)
    cells = (
        datetime.fromtimestamp(time, UTC).date().isoformat() if time else None,
        _commonest(each["event"] for each in deal),
        latest["status"],
        _commonest(each["company"] for each in deal),
        parties,
        amount and amount["value"],
        (amount or valuation or {}).get("currency"),
        valuation and valuation["value"],
        _commonest(each["stage"] for each in deal),
        max(each["confidence"] for each in deal),
        latest["headline"],
        list(dict.fromkeys(each["source"] for each in deal if each["source"])),
        list(dict.fromkeys(each["link"] for each in deal if each["link"])),
        others + [f"valued at {text}" for text in other_valuations],
    )
    return dict(zip(COLUMNS, cells, strict=True))


def deal_sheet(mentions: Iterable[Mention]) -> list[dict[str, Any]]:
    """Newest first."""
    return sorted(map(row, group(mentions)), key=lambda each: each["date"] or "", reverse=True)
