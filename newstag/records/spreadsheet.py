"""JSON lines as a table that Excel opens correctly, and in which no cell becomes a formula."""

import csv
import io
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import IO, Any

from newstag.errors import NewstagError
from newstag.records.blocks import from_json, to_json
from newstag.records.fields import RESULT_KEY
from newstag.records.spans import members

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)*(?:[eE][+-]?\d+)?%?")
_LIKE_OURS = re.compile(rf"(?:input\.)*{RESULT_KEY}\.")
_CELL_LIMIT = 32_000  # Excel breaks the row at a cell of over 32,767 characters.
_MOST_COLUMNS = 16_384
_ONE_SPELLING = frozenset([str, int, bool, type(None)])

Column = tuple[bool, str, int]  # Whether it is ours, its name, and which piece of a long text.
Shape = tuple[tuple[str, ...], tuple[str, ...], tuple[int, ...]]  # Their keys, ours, and pieces.


def _as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _flatten(prefix: str, result: dict[str, Any], cells: dict[str, str]) -> dict[str, str]:
    for key, value in result.items():
        if type(value) is dict:
            _flatten(f"{prefix}{key}.", value, cells)
        elif type(value) is list:
            cells[prefix + key] = "; ".join(str(v["text"] if type(v) is dict else v) for v in value)
        elif value is not None or key == "label":
            cells[prefix + key] = "" if value is None else str(value)
    return cells


def _as_written(line: bytes, record: dict[str, Any]) -> list[str]:
    """Fractions and nested values can be spelled in several ways, so they are cut from the line."""
    if _ONE_SPELLING.issuperset(map(type, record.values())):
        return [
            v if type(v) is str else "" if v is None else str(v).lower() for v in record.values()
        ]
    written = members(line)
    return [v or "" if v is None or type(v) is str else written[k] for k, v in record.items()]


def _pieces(text: str) -> list[str]:
    """Excel counts an emoji as two characters, and half of one is written as six."""
    size = len(text.encode("utf-16-le", "backslashreplace")) // 2
    step = _CELL_LIMIT if size <= max(len(text), _CELL_LIMIT) else _CELL_LIMIT // 6
    return [text[at : at + step] for at in range(0, len(text) or 1, step)]


def _cells(line: bytes) -> tuple[Shape, list[str]]:
    record = from_json(line)
    ours = _flatten(f"{RESULT_KEY}.", record.pop(RESULT_KEY, {}), {})
    texts, pieces = [*_as_written(line, record), *ours.values()], []
    if len(line) > _CELL_LIMIT:
        pieces = list(map(_pieces, texts))
        texts = list(chain.from_iterable(pieces))
    if any(map(_FORMULA.match, texts)):
        texts = list(map(_as_text, texts))
    return (tuple(record), tuple(ours), tuple(map(len, pieces))), texts


def _columns(shape: Shape) -> list[Column]:
    names = [(False, name) for name in shape[0]] + [(True, name) for name in shape[1]]
    counts = zip(names, shape[2] or [1] * len(names), strict=True)
    return [(*name, piece) for name, count in counts for piece in range(count)]


def _heading(column: Column) -> str:
    ours, name, piece = column
    if not ours and _LIKE_OURS.match(name):
        name = f"input.{name}"
    return _as_text(f"{name} (part {piece + 1})" if piece else name)


class Table:
    """Takes whole JSON lines. The header needs every record's keys, so the rows wait in `spool`."""

    def __init__(self, spool: IO[bytes], first: Sequence[str]) -> None:
        self._spool = spool
        self._places: dict[Column, int] = {(False, name, 0): at for at, name in enumerate(first)}
        self._places_of = lru_cache(maxsize=256)(self._place)

    def write(self, lines: bytes) -> None:
        for shape, texts in map(_cells, io.BytesIO(lines)):
            self._spool.write(to_json([self._places_of(shape), texts]) + b"\n")

    def _place(self, shape: Shape) -> list[int]:
        found = [self._places.setdefault(column, len(self._places)) for column in _columns(shape)]
        if len(self._places) > _MOST_COLUMNS:
            raise NewstagError(
                f"A spreadsheet holds {_MOST_COLUMNS:,} columns. Write JSONL instead."
            )
        return found

    def save(self, file: IO[bytes], separator: str) -> None:
        if not self._places:  # An empty file would not open as a table.
            self._place(((), (f"{RESULT_KEY}.label",), ()))
        columns = sorted(self._places, key=lambda column: column[0])
        order = [self._places[column] for column in columns]
        self._spool.seek(0)
        rows = (dict(zip(*from_json(row), strict=True)) for row in self._spool)
        # Excel reads UTF-8 only after a byte-order mark.
        text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
        try:
            writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
            writer.writerow(map(_heading, columns))
            writer.writerows(map(row.get, order) for row in rows)
        finally:
            text.detach()
