"""The one reader that every command shares."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from newstag.errors import InputError, UsageError
from newstag.records.blocks import NO_TEXT, Block, Problem, parse, to_json
from newstag.records.documents import read_json, service_error
from newstag.records.fields import RESULT_KEY, Fields, Record
from newstag.records.lines import read_jsonl, read_text
from newstag.records.sources import FORMATS, Source, check_encoding, format_of
from newstag.records.tables import read_table

_WEB_PAGE = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html|head)\b", re.I)
_PAGE_TITLE = re.compile(rb"<(?:title|h1)[^<>]*>([^<]{1,300})", re.I)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook. Save it as CSV",
    b"\x1f\x8b": "gzipped. End its name in .gz, or pipe it through zcat",
}


@dataclass(frozen=True)
class Reader:
    format: str | None = None
    encoding: str | None = None
    fields: Fields = Fields()

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.format and self.format not in FORMATS:
            raise UsageError(f"--format takes {', '.join(FORMATS)}, not '{self.format}'.")

    def blocks(self, source: Source, size: int = 1 << 18) -> Iterator[Block]:
        chunks = source.chunks(size, self.encoding)
        first = next(chunks)
        _refuse_other_kinds(first)
        chunks = chain([first], chunks)
        kind = self.format or (source.path and format_of(source.path)) or "jsonl"
        if kind in ("json", "xml") and not first:
            raise InputError("The file is empty, as after a failed download. Fetch it again.")
        match kind:
            case "jsonl":
                yield from read_jsonl(chunks)
            case "text":
                yield from read_text(chunks, size)
            case "json":
                yield from read_json(chunks, size, self.fields)
            case "xml":
                from newstag.records.feeds import read_xml

                yield from read_xml(chunks, size, recoded=bool(self.encoding))
            case table:
                yield from read_table(chunks, size, self.fields, tabs=table == "tsv")


class _ReadRecord(dict[str, Any]):
    __slots__ = ("source",)

    def __init__(self, record: Record, source: bytes) -> None:
        super().__init__(record)
        self.source = source


def source_of(record: Record) -> bytes:
    """A record's JSON: its own bytes, if `read_records` read it."""
    return record.source if isinstance(record, _ReadRecord) else to_json(record)


def read_records(sources: Iterable[Source], reader: Reader) -> tuple[list[Record], list[Problem]]:
    """Everything at once: the records that parse, and the problems of those that do not."""
    records: list[Record] = []
    problems: list[Problem] = []
    for source in sources:
        try:
            for parsed in map(parse, reader.blocks(source)):
                problems += parsed.problems.values()
                read = enumerate(map(_ReadRecord, parsed.records, parsed.sources))
                records += [record for row, record in read if row not in parsed.problems]
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    return records, problems


def _refuse_other_kinds(start: bytes) -> None:
    if _WEB_PAGE.match(start):
        title = _PAGE_TITLE.search(start)
        said = " ".join(html.unescape(title[1].decode(errors="replace")).split()) if title else ""
        raise InputError(f'This is a web page, not a feed: "{said}". Fetch it again.')
    for signature, kind in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InputError(f"The file is {kind}.")


def no_text(record: Record) -> Problem:
    keys = [str(key)[:40] for key in record if key != RESULT_KEY]
    seen = ", ".join(keys[:12]) + ", …" * (len(keys) > 12) or "none"
    remedy = "Name them with --headline-field and --synopsis-field."
    if any(isinstance(record.get(key), list) for key in ("articles", "items", "results", "data")):
        remedy = "For a saved API reply, use --format json."
    message = f"No headline or synopsis with words in it (keys: {seen}). {remedy}"
    return Problem(NO_TEXT, service_error(record) or message)
