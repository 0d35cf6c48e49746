"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from newstag.errors import InputError
from newstag.records.blocks import MALFORMED, MAX_RECORD_BYTES, Block, Problem, gather, to_json
from newstag.records.fields import RESULT_KEY, Fields
from newstag.records.lines import decode, read_jsonl

_SEPARATORS = ",;\t|"
_TITLE_ROWS, _MOST_LINES = 50, 5_000
# A new result replaces these. Any other column is the user's own, whatever its name starts with.
_RESULT_COLUMN = re.compile(
    rf"{RESULT_KEY}\.(?:scores\.|deal\.|(?:label|event|confidence|model|evidence|error|message|"
    r"line|tokens|terms|pos|capitalized|english|domain)$)"
)


class _Lines(Iterator[str]):
    """Lines for `csv`, which also tell when the next one would have to be waited for."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._blocks = read_jsonl(chunks)
        self.waiting: deque[str] = deque()
        self.row: list[str] = []  # The lines since this was last cleared.

    def __next__(self) -> str:
        while not self.waiting:
            block = next(self._blocks)
            if not isinstance(block.lines, int):
                raise InputError(f"Line {block.lines[0]} is over {MAX_RECORD_BYTES >> 20} MiB.")
            self.waiting.extend(io.StringIO(decode(block.data, block.lines), newline=""))
        if len(self.row) > _MOST_LINES:  # Else each stray quote could cost a scan of the file.
            raise csv.Error(f"a cell runs on for over {_MOST_LINES:,} lines")
        self.row.append(self.waiting.popleft())
        return self.row[-1]

    def unread(self, kept: int) -> None:
        self.waiting.extendleft(reversed(self.row[kept:]))
        del self.row[kept:]


def _find_header(lines: _Lines, separators: str, fields: Fields) -> tuple[str, list[str], int]:
    """The separator, the header, and the line that it ends on.

    The one rule: of the top rows that name a text column under some separator, the header is the
    one with the most cells, and then the fewest words.
    """
    wanted = {key.casefold() for key in fields.headline_keys + fields.synopsis_keys}
    found: list[tuple[tuple[int, ...], str, list[str], int]] = []
    while not found and len(lines.row) < _TITLE_ROWS and next(lines, None) is not None:
        for _ in range(min(len(lines.waiting), _TITLE_ROWS)):  # A slow pipe is not waited for.
            next(lines)
        for separator in separators:
            for cells in (reader := csv.reader(lines.row, delimiter=separator)):
                if wanted & {cell.strip().casefold() for cell in cells}:
                    rank = -sum(map(bool, cells)), len(" ".join(cells).split()), reader.line_num
                    found.append((rank, separator, cells, reader.line_num))
    if found:
        _, separator, header, end = min(found)
        lines.unread(end)
        return separator, header, end
    if first := next((line.strip() for line in lines.row if line.strip()), None):
        raise InputError(
            f'No row names a headline or synopsis column; the first is "{first[:200]}". '
            "Add a header row, or name the columns with --headline-field and --synopsis-field."
        )
    return ",", [], 0


def _column_names(cells: list[str]) -> list[str]:
    """A name for every column, also for those with none or with the same one."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip() or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def read_table(chunks: Iterable[bytes], size: int, fields: Fields, tabs: bool) -> Iterator[Block]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    return gather(_rows(_Lines(chunks), fields, tabs), size)


def _rows(
    lines: _Lines, fields: Fields, tabs: bool
) -> Iterator[tuple[int, bytes | Problem] | None]:
    separator, header, line = _find_header(lines, "\t" if tabs else _SEPARATORS, fields)
    names = _column_names(header)
    ours = list(filter(_RESULT_COLUMN.match, names))
    reader = csv.reader(lines, delimiter=separator, strict=True)
    line += 1
    lines.row.clear()
    while True:
        try:
            cells = next(reader, None)
            # Most programs write TSV without quoting, so lines that are whole rows are rows.
            if (
                tabs
                and len(lines.row) > 1
                and all(n.count("\t") == len(names) - 1 > 0 for n in lines.row)
            ):
                raise csv.Error("a quote is not closed")
        except csv.Error as error:
            # A quote that does not enclose its cell. Left alone, it would swallow the next rows.
            lines.unread(1)
            cells = lines.row[0].rstrip("\r\n").split(separator)
            if len(cells) != len(names):
                cells = []
                yield (
                    line,
                    Problem(MALFORMED, f"The row's quotes are broken: {error}.", lines.row[0]),
                )
        if cells is None:
            return
        if any(map(str.strip, cells[len(names) :])):
            message = f"The row has {len(cells)} cells under {len(names)} columns. Quote its text."
            yield line, Problem(MALFORMED, message, "".join(lines.row))
        elif any(map(str.strip, cells)) and cells != header:
            record: dict[str, Any] = dict(zip(names, cells, strict=False))
            if ours:
                record[RESULT_KEY] = {n[len(RESULT_KEY) + 1 :]: record.pop(n, "") for n in ours}
            yield line, to_json(record)
        line += len(lines.row)
        lines.row.clear()
        if not lines.waiting:
            yield None
