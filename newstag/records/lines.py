"""The formats with a record on each line: JSONL and plain text."""

from collections.abc import Iterable, Iterator

import numpy as np

from newstag.errors import InputError
from newstag.records.blocks import MAX_RECORD_BYTES, NOT_UTF8, Block, gather, to_json, too_large


def read_jsonl(chunks: Iterable[bytes]) -> Iterator[Block]:
    """Cuts at line ends. A line past the limit is never held whole."""
    line, held = 1, bytearray()
    skipping = False
    for chunk in _with_line_feeds(chunks):
        first_end = chunk.find(b"\n")
        if (
            not skipping
            and len(held) + (first_end if first_end >= 0 else len(chunk)) > MAX_RECORD_BYTES
        ):
            yield Block(b"", [line], too_large(bytes(held[:4096]) + chunk))
            skipping, held = True, bytearray()
        if skipping:
            if first_end < 0:
                continue
            chunk, line, skipping = chunk[first_end + 1 :], line + 1, False
        end = chunk.rfind(b"\n") + 1
        if end:
            yield Block(b"".join((held, memoryview(chunk)[:end])), line)
            line += int(
                np.count_nonzero(np.frombuffer(chunk, np.uint8) == 10)
            )  # Beats bytes.count.
            held.clear()
        held += chunk[end:]
    if held:
        yield Block(bytes(held), line)


def _with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Excel for Mac ends lines with a bare CR. The first line end tells."""
    bare = None
    for chunk in chunks:
        if bare is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
            bare = b"\n" not in chunk
        yield chunk.replace(b"\r", b"\n") if bare else chunk


def decode(data: bytes, first_line: int = 1) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(f"Line {line} {NOT_UTF8}") from None


def read_text(chunks: Iterable[bytes], size: int) -> Iterator[Block]:
    for block in read_jsonl(chunks):
        if isinstance(block.lines, int):
            texts = enumerate(decode(block.data, block.lines).split("\n"), block.lines)
            rows = ((n, to_json({"text": t.removesuffix("\r")})) for n, t in texts if t.strip())
            yield from gather(rows, size)
        else:
            yield block
