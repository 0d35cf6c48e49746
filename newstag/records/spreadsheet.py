"""JSON lines as a table that Excel opens correctly, and in which no cell becomes a formula."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from newstag.errors import NewstagError
from newstag.records.blocks import from_json
from newstag.records.fields import RESULT_KEY
from newstag.records.spans import members

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)*(?:[eE][+-]?\d+)?%?")
_CELL_LIMIT = 32_000  # Excel breaks the row at a cell of over 32,767 characters.
_MOST_COLUMNS = 16_384

Column = tuple[bool, str, int]  # Whether it is ours, its name, and which piece of a long text.


def _as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _result_cells(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _result_cells(f"{name}.{key}", inner)
    elif isinstance(value, list):
        yield name, "; ".join(str(v["text"] if isinstance(v, dict) else v) for v in value)
    elif value is not None or name.endswith(".label"):
        yield name, "" if value is None else str(value)


def _cells(line: bytes) -> dict[Column, str]:
    """Numbers and nested values are as the user wrote them."""
    record = from_json(line)
    texts = [(True, *cell) for cell in _result_cells(RESULT_KEY, record.pop(RESULT_KEY, {}))]
    plain = all(value is None or type(value) is str for value in record.values())
    written = {} if plain else members(line)
    for key, value in record.items():
        texts.append(
            (False, key, value or "" if value is None or type(value) is str else written[key])
        )
    return {
        (ours, name, at // _CELL_LIMIT): _as_text(text[at : at + _CELL_LIMIT])
        for ours, name, text in texts
        for at in range(0, len(text) or 1, _CELL_LIMIT)
    }


def _heading(column: Column) -> str:
    ours, name, piece = column
    if not ours and name.startswith(f"{RESULT_KEY}."):
        name = f"input.{name}"
    return _as_text(f"{name} (part {piece + 1})" if piece else name)


def write_table(lines: IO[bytes], file: IO[bytes], separator: str, first: Sequence[str]) -> None:
    seen: dict[Column, Any] = dict.fromkeys((False, name, 0) for name in first)
    lines.seek(0)
    for line in lines:
        seen.update(_cells(line))
        if len(seen) > _MOST_COLUMNS:
            raise NewstagError(
                f"A spreadsheet holds {_MOST_COLUMNS:,} columns. Write JSONL instead."
            )
    columns = sorted(seen, key=lambda column: column[0])
    # Excel reads UTF-8 only after a byte-order mark.
    text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
    try:
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerows([map(_heading, columns)] if columns else [])
        lines.seek(0)
        writer.writerows(map(_cells(line).get, columns) for line in lines)
    finally:
        text.detach()
