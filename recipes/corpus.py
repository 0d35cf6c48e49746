"""The data folder's files, and the model-made labels that this project adds to the news."""

import csv
import gzip
from collections.abc import Callable
from pathlib import Path

import orjson

from newstag.features.cleaning import single_spaced
from newstag.labels import LABEL_OF_EVENT

LABELS = Path(__file__).parent / "labels"


def read(data: Path, name: str) -> list[dict]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]


def _rows(name: str) -> list[dict]:
    with open(LABELS / name, encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"label": LABEL_OF_EVENT[row["event"]]} for row in rows]


def _joined(records: list[dict], name: str) -> list[dict]:
    """The records that a file of labels covers, each with its row."""
    rows = {row["id"]: row for row in _rows(name)}
    return [record | rows[record["id"]] for record in records if record["id"] in rows]


def training_records(data: Path) -> list[dict]:
    added = _joined(read(data, "news/unlabelled"), "events.tsv")
    return read(data, "news/train") + added + _rows("written-events.tsv")


def deal_records(data: Path) -> list[dict]:
    corpus = read(data, "news/train")
    added = _joined(corpus + read(data, "news/unlabelled"), "deals.tsv")
    return (
        [record for record in corpus if "deal" in record]
        + [_with_deal(row, _at_offsets) for row in added]
        + [_with_deal(row, _spelled_out) for row in _rows("written-deals.tsv")]
    )


def _at_offsets(row: dict, field: str) -> list[str]:
    """Real news is not ours to keep: its names and sums are offsets into single-spaced text."""
    text = single_spaced(f"{row['headline']} {row['synopsis']}")
    return [text[slice(*map(int, span.split("-")))] for span in row[field].split()]


def _spelled_out(row: dict, field: str) -> list[str]:
    return [text.strip() for text in row[field].split("|") if text]


def _with_deal(row: dict, texts: Callable[[dict, str], list[str]]) -> dict:
    deal = {
        "company": next(iter(texts(row, "company")), None),
        "counterparties": texts(row, "counterparties"),
        "amount": next(({"text": sum_} for sum_ in texts(row, "amount")), None),
        "valuation": next(({"text": sum_} for sum_ in texts(row, "valuation")), None),
        "stage": row["stage"] or None,
        "status": row["status"],
    }
    return row | {"deal": deal}
