"""An evaluation's figures as tables of text, which every kind of report then draws its own way."""

from typing import Any, NamedTuple

from newstag.evaluation.deal_fields import FIELDS

_SIGNIFICANT = 0.05
_WIDEST_MATRIX = 6


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _interval(figures: dict[str, Any]) -> str:
    return "{:.1%} to {:.1%}".format(*figures["accuracy_interval"])


def _scored(name: str, scores: dict[str, Any]) -> list[str]:
    return [
        name,
        *(percent(scores[k]) for k in ("precision", "recall", "f1")),
        f"{scores['support']:,}",
    ]


def _verdict(model: dict[str, Any]) -> str:
    if not (test := model.get("against_first")):
        return ""
    verdict = "better" if test["better"] > test["worse"] else "worse"
    clear = test["p_value"] < _SIGNIFICANT
    return f"{verdict if clear else 'no clear difference'} (p = {test['p_value']:.2g})"


def overview(figures: dict[str, Any]) -> list[Table]:
    """The tables that set the models side by side."""
    models = figures["models"]
    names = [model["model"] for model in models]
    lines = {
        "accuracy": lambda m: percent(m["accuracy"]),
        "95% interval": _interval,
        "macro-F1": lambda m: percent(m["macro_f1"]),
        "deal F1": lambda m: percent(m["deals"]["f1"]) if "deals" in m else "",
        "calibration error": lambda m: percent(m["calibration_error"]),
        "records a second": lambda m: f"{m['records_per_second']:,}",
        "size": lambda m: f"{m['megabytes']} MB",
        "against the first": _verdict,
    }
    rows = [[name, *map(line, models)] for name, line in lines.items()]
    note = "Differences: McNemar's exact test." * (len(models) > 1)
    tables = [
        Table(f"{figures['rows']:,} rows", ["", *names], [r for r in rows if any(r[1:])], note)
    ]
    if figures["by"]:
        rows = [
            [name, f"{group['rows']:,}", *(percent(m["by"][name]["accuracy"]) for m in models)]
            for name, group in models[0]["by"].items()
        ]
        tables.append(Table(f"Accuracy by {figures['by']}", [figures["by"], "rows", *names], rows))
    return tables


def confusion(model: dict[str, Any], whole: bool) -> Table:
    """A matrix; or, where that would be too wide to read, the commonest confusions."""
    labels, counts = model["confusion"]["labels"], model["confusion"]["rows_are_true"]
    if whole or len(labels) <= _WIDEST_MATRIX:
        rows = [
            [label, *(f"{n:,}" for n in row)] for label, row in zip(labels, counts, strict=True)
        ]
        return Table("Confusion matrix", ["true \\ predicted", *labels], rows)
    cells = [
        (n, labels[i], labels[j])
        for i, row in enumerate(counts)
        for j, n in enumerate(row)
        if n and i != j
    ]
    rows = [[true, predicted, f"{n:,}"] for n, true, predicted in sorted(cells, reverse=True)[:12]]
    return Table(
        "Commonest confusions",
        ["true", "predicted", "rows"],
        rows,
        "The other reports hold the whole matrix.",
    )


def details(model: dict[str, Any], whole_matrix: bool = True) -> list[Table]:
    scores = ["precision", "recall", "F1", "rows"]
    tables = [
        Table("Labels", ["label", *scores], [_scored(*item) for item in model["classes"].items()]),
        confusion(model, whole_matrix),
        Table(
            "Thresholds",
            ["--min-confidence", "coverage", "precision"],
            [
                [str(t["threshold"]), percent(t["coverage"]), percent(t["precision"])]
                for t in model["thresholds"]
            ],
            "Coverage: rows that keep a label. Precision: those that are right.",
        ),
    ]
    if deals := model.get("deal_fields"):
        note = (
            f"Status right: {percent(deals['status_accuracy'])}. "
            f"Called-off deals caught: {deals['called_off_caught']} of {deals['called_off']}."
        )
        rows = [_scored(field, deals[field]) for field in FIELDS]
        tables.append(
            Table(
                f"Fields of {deals['deals']:,} deals", ["field", *scores[:3], "stated"], rows, note
            )
        )
    return tables
