"""Every format becomes blocks of JSON lines, so that one path parses, tags and writes them all."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from newstag.records.spans import any_integer

MAX_RECORD_BYTES = 16 << 20
MALFORMED, NO_TEXT, TOO_LARGE, NOT_ENGLISH = "malformed", "no_text", "too_large", "not_english"
NOT_UTF8 = "is not UTF-8 text. Name its encoding with --encoding, such as cp1252 or utf-16."
_RAW_KEPT = 1_000


class Problem(NamedTuple):
    """Why a record cannot be tagged. `raw` is its text, if it could not be parsed."""

    code: str
    message: str
    raw: str | None = None

    def result(self, line: int) -> dict[str, Any]:
        return {"error": self.code, "message": self.message, "line": line}


def too_large(start: bytes) -> Problem:
    message = (
        f"The record is over the limit of {MAX_RECORD_BYTES >> 20} MiB, so only its start is kept. "
        "If the file holds many records on one line, use --format json."
    )
    return Problem(TOO_LARGE, message, start[:_RAW_KEPT].decode("utf-8", "ignore"))


@dataclass
class Block:
    data: bytes
    lines: int | Sequence[int]  # Where the first line stands in its file, or where each does.
    problem: Problem | None = None  # The block is one record that could not even be read.


@dataclass
class Parsed:
    """Parallel lists, a record each. One that does not parse is {"raw": its text}."""

    sources: list[bytes]
    records: list[dict[str, Any]]
    lines: Sequence[int]
    problems: dict[int, Problem]


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # Half of an emoji, which only an escape can hold.
        return json.dumps(value, separators=(",", ":")).encode()


def from_json(source: bytes) -> Any:
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError:  # It refuses NaN and cut emoji, which programs do write.
        return json.loads(source.decode(), parse_int=any_integer)


def gather(rows: Iterable[tuple[int, bytes | Problem] | None], size: int) -> Iterator[Block]:
    """Numbered records into blocks of about `size` bytes. A None ends a block early."""
    sources: list[bytes] = []
    lines: list[int] = []
    filled = 0
    for row in rows:
        problem = None
        if row:
            line, source = row
            if isinstance(source, Problem):
                problem = source
            elif len(source) > MAX_RECORD_BYTES:
                problem = too_large(source)
            else:
                sources.append(source)
                lines.append(line)
                filled += len(source)
        if sources and (problem or not row or filled >= size):
            yield Block(b"\n".join(sources), lines)
            sources, lines, filled = [], [], 0
        if problem:
            yield Block(b"", [line], problem)
    if sources:
        yield Block(b"\n".join(sources), lines)


def parse(block: Block) -> Parsed:
    # Unlike `split`, `readlines` looks for line ends many bytes at a time.
    sources = list(map(bytes.strip, io.BytesIO(block.data).readlines())) or [b""]
    lines = block.lines
    if isinstance(lines, int):
        lines = range(lines, lines + len(sources))
    if not block.problem:
        try:
            records = list(map(orjson.loads, sources))
            if set(map(type, records)) == {dict}:
                return Parsed(sources, records, lines, {})
        except orjson.JSONDecodeError:
            pass
    numbers: list[int] = []
    parsed = Parsed([], [], numbers, {})
    for source, line in zip(sources, lines, strict=True):
        # Joining files with `cat` leaves their byte-order marks in the middle.
        source = source.removeprefix(b"\xef\xbb\xbf")
        if source or block.problem:
            record = block.problem or _parse_line(source)
            if isinstance(record, Problem):
                parsed.problems[len(numbers)] = record
                record = {"raw": record.raw}
                source = to_json(record)
            parsed.sources.append(source)
            parsed.records.append(record)
            numbers.append(line)
    return parsed


def _parse_line(source: bytes) -> dict[str, Any] | Problem:
    try:
        record = from_json(source)
        if isinstance(record, dict):
            return record
        cause = (
            "is not a JSON object. For an array use --format json, for plain lines --format text."
        )
    except UnicodeDecodeError:
        cause = NOT_UTF8
    except json.JSONDecodeError as error:
        cause = f"is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        if not source.startswith(b'{"'):
            cause += " If the file is not JSONL, name its --format."
    except RecursionError:
        cause = "is nested too deeply."
    return Problem(MALFORMED, f"The line {cause}", source.decode("utf-8", "backslashreplace"))
