"""A JSON array, or a saved API reply that holds one."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from newstag.errors import InputError
from newstag.records.blocks import Block, gather
from newstag.records.fields import Fields, Record, first_text, values
from newstag.records.lines import decode, read_jsonl
from newstag.records.spans import Cursor

MAX_DOCUMENT_BYTES = 256 << 20
_LIST_KEYS = ("articles", "items", "results", "data", "feed", "entries", "news", "docs", "stories")
_ERROR_KEYS = ("error", "errors", "error message", "error_message", "fault")
_NOTICE_KEYS = ("message", "note", "information", "detail")
_MESSAGE_KEYS = ("message", "error.message", "error.info", "errors.0.message", "errors.0",
                 "fault.faultstring", "results.message", *_ERROR_KEYS, *_NOTICE_KEYS)  # fmt: skip
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")  # JSON has none inside a string.
_DEEPEST_LIST = 3

Paths = set[tuple[str, ...]]


def service_error(record: Record, has_text: bool = False) -> str | None:
    """What a news service said, if this is its refusal rather than a story."""
    status = str(next(values(record, ("status", "statusCode")), ""))
    failed = re.fullmatch(r"error|fail(?:ed)?|[45]\d\d", status, re.I)
    only_a_notice = len(record) == 1 and first_text(record, _NOTICE_KEYS)
    if not (failed or only_a_notice or (any(values(record, _ERROR_KEYS)) and not has_text)):
        return None
    said = " ".join(first_text(record, (*_MESSAGE_KEYS, "description", "title")).split())[:300]
    return f'This is a service\'s error reply, not news: "{said}" Fetch it again.'


def read_json(chunks: Iterable[bytes], size: int, fields: Fields) -> Iterator[Block]:
    chunks = iter(chunks)
    data = bytearray(next(chunks, b""))
    if re.match(rb'\s*\{\s*"[^\n]*\}[ \r]*\n\s*\{', data) and not _holds_list(data, fields):
        yield from read_jsonl(chain([bytes(data)], chunks))  # As pandas and Spark name theirs.
        return
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"A JSON document is read whole, up to {MAX_DOCUMENT_BYTES >> 20} MiB. "
                "Convert it to JSONL, which has no limit."
            )
    cursor = Cursor(decode(data))  # type: ignore[arg-type]
    del data
    try:
        yield from gather(_numbered(cursor, fields), size)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is broken or cut short at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at')}). For a record on each line, use --format jsonl."
        ) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None


def _holds_list(data: bytearray, fields: Fields) -> bool:
    """Is the first line a page of an API's reply, rather than a story?"""
    try:
        return bool(_paths_to_stories(json.loads(data.lstrip().split(b"\n", 1)[0]), fields))
    except (ValueError, RecursionError):
        return False


def _numbered(cursor: Cursor, fields: Fields) -> Iterator[tuple[int, bytes]]:
    line, counted = 1, 0
    while cursor.peek():  # Pages of a reply are often appended to one file.
        paths: Paths = {()}
        if cursor.peek() != "[":
            start = cursor.at
            reply, _ = cursor.value()
            cursor.at, paths = start, _paths_to_stories(reply, fields)
            lone = isinstance(reply, dict) and not paths
            if lone and (message := service_error(reply, _has_text(reply, fields))):
                raise InputError(message)
        for start in _walk(cursor, paths) if paths else [cursor.at]:
            value, written = cursor.value()
            line, counted = line + cursor.text.count("\n", counted, start), start
            written = f'{{"text":{written}}}' if isinstance(value, str) else written
            yield line, _LINE_BREAK.sub("", written).encode()


def _walk(cursor: Cursor, paths: Paths) -> Iterator[int]:
    """Stops at each item of the lists at those paths."""
    if () in paths and cursor.peek() == "[":
        yield from cursor.items()
    elif paths and cursor.peek() == "{":
        for key, _ in cursor.keys():  # noqa: SIM118
            yield from _walk(cursor, {path[1:] for path in paths if path[:1] == (key,)})
    else:
        cursor.value()


def _has_text(record: Any, fields: Fields) -> bool:
    return isinstance(record, dict) and bool(
        first_text(record, fields.headline_keys + fields.synopsis_keys)
    )


def _paths_to_stories(reply: Any, fields: Fields, depth: int = 1) -> Paths:
    """The keys that lead to each of a reply's lists of stories; none if it is a single record."""
    if not isinstance(reply, dict) or depth > _DEEPEST_LIST:
        return set()
    lists = {key: value for key, value in reply.items() if isinstance(value, list)}
    usual: Paths = {(key,) for key in lists if key.lower() in _LIST_KEYS}
    if _has_text(reply, fields):  # A feed has a title too, but a story's lists are its own.
        return usual & {("items",), ("entries",)}
    found: Paths = {(k,) for k, items in lists.items() if any(_has_text(i, fields) for i in items)}
    for key, value in reply.items():
        found |= {(key, *inner) for inner in _paths_to_stories(value, fields, depth + 1)}
    return found & usual or found or (set() if service_error(reply) else usual)
