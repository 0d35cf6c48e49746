"""A bundle's card: what it is, what it learned from, how well it did, and how to make it again."""

from typing import Any

from newstag.bundle import CARD, Bundle
from newstag.evaluation.metrics import mcnemar, wilson

_CALIBRATED = {
    True: "Its probabilities are calibrated on held-out rows.",
    False: "It is **uncalibrated**, with fixed settings: the data was too small to split.",
    "as its source": "It keeps the calibration of its source, and has none of its own.",
}


def _cell(value: Any) -> str:
    """As code, so that a user's label is never read as markup."""
    return "`" + " ".join(str(value).replace("`", "'").replace("|", "\\|").split()) + "`"


def _table(heading: str, rows: dict[str, Any]) -> str:
    lines = [f"| {_cell(key)} | {_cell(value)} |" for key, value in rows.items()]
    return "\n".join([f"| {heading} |", "|---|---|", *lines])


def verdict(bundle: Bundle) -> list[str]:
    """What was tried and chosen, and how well it should do."""
    facts = bundle.manifest["training"]
    lines = [f"Tried {name}: {result}." for name, result in facts.get("tried", {}).items()]
    lines += [f"Chose {facts['chose']}."] if "chose" in facts else []
    if "dev accuracy" not in facts:
        return lines + ["The data was too small to validate on."] * ("calibrated" in facts)
    after, rows = facts["dev accuracy"], facts["dev rows"]
    low, high = wilson(after * rows, rows)
    lines.append(
        f"Accuracy on {rows:,} held-out rows: {after:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
    if (before := facts.get("dev accuracy before")) is not None:
        fixed, broken = facts["fixed"], facts["broken"]
        outcome = "It helped." if mcnemar(fixed, broken) < 0.05 else "That gain could be chance."
        if fixed <= broken:
            outcome = f"It did not help: keep using {facts['source']}."
        lines.append(f"Before: {before:.1%}. It fixed {fixed} rows and broke {broken}. {outcome}")
    if changed := facts.get("sample stories relabelled"):
        lines.append(f"Outside your data, it changes the label of {changed} sample stories.")
    return lines


def write_card(bundle: Bundle) -> None:
    manifest = bundle.manifest
    training = dict(manifest["training"])
    command, data = training.pop("command", None), training.pop("data", None)
    rows, calibrated = training.pop("rows", {}), training.pop("calibrated", None)
    tried = training.pop("tried", {})
    training.pop("data digest", None)
    parts = f" It stands on {', '.join(map(_cell, bundle.parts))}." if bundle.parts else ""
    sections = [
        f"# {bundle.name}@{bundle.digest[:8]}",
        f"A newstag model of the {_cell(manifest['architecture'])} architecture.{parts}",
    ]
    if calibrated is not None:
        sections.append(_CALIBRATED[calibrated])
    sections += ["## Data", *filter(None, [data, rows and _table("label | rows", rows)])]
    sections += ["## Training", _table("fact | value", training)] if training else []
    if tried:
        sections += ["## Methods tried", _table("method | result", tried)]
    if "settings" in manifest:
        sections += ["## Settings", _table("setting | value", manifest["settings"])]
    if command:
        sections += ["## To make it again", f"    {command}"]
    (bundle.folder / CARD).write_text("\n\n".join(sections) + "\n", "utf-8", "backslashreplace")
