"""The data folder's files, and the model-made labels that this project adds to the news."""

import csv
import gzip
from pathlib import Path

import orjson

from newstag.labels import LABEL_OF_EVENT

LABELS = Path(__file__).parent / "labels"


def read(data: Path, name: str) -> list[dict]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]


def _labelled(records: list[dict], name: str) -> list[tuple[dict, dict]]:
    """The records that a file of labels covers, with its event; and each one's row."""
    with open(LABELS / name, encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}
    return [
        ({**record, "event": row["event"], "label": LABEL_OF_EVENT[row["event"]]}, row)
        for record in records
        if (row := rows.get(record["id"]))
    ]


def added_events(data: Path) -> list[dict]:
    return [record for record, _ in _labelled(read(data, "news/unlabelled"), "events.tsv")]


def added_deals(data: Path) -> list[dict]:
    """Names and sums are kept as offsets into the headline and synopsis, single-spaced."""
    records = read(data, "news/train") + read(data, "news/unlabelled")
    return [
        record | {"deal": _deal(record, row)} for record, row in _labelled(records, "deals.tsv")
    ]


def _deal(record: dict, row: dict) -> dict:
    text = " ".join(f"{record['headline']} {record['synopsis']}".split())

    def cut(field: str) -> list[str]:
        return [text[slice(*map(int, span.split("-")))] for span in row[field].split()]

    return {
        "company": next(iter(cut("company")), None),
        "counterparties": cut("counterparties"),
        "amount": next(({"text": sum_} for sum_ in cut("amount")), None),
        "valuation": next(({"text": sum_} for sum_ in cut("valuation")), None),
        "stage": row["stage"] or None,
        "status": row["status"],
    }
