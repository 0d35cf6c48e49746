"""Input files and standard input, as streams of UTF-8 bytes."""

import codecs
import gzip
import os
import select
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from newstag.errors import InputError, UsageError
from newstag.records.blocks import NOT_UTF8

FORMATS = {
    "jsonl": (".jsonl", ".ndjson", ".jl"),
    "json": (".json",),
    "xml": (".xml", ".rss", ".atom", ".rdf"),
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "text": (".txt", ".text"),
}
_FORMAT_OF = {ending: name for name, endings in FORMATS.items() for ending in endings}
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".download", "~")
_PIPE_PATIENCE = 0.1  # Seconds that a trickle may gather before it is passed on.


def format_of(path: Path) -> str | None:
    return _FORMAT_OF.get(Path(path.name.lower().removesuffix(".gz")).suffix)


@dataclass(frozen=True)
class Source:
    path: Path | None  # None is standard input.
    within: Path = Path("stdin")  # Its path below the folder that was named.

    def __str__(self) -> str:
        return str(self.path or "standard input")

    def chunks(self, size: int, encoding: str | None) -> Iterator[bytes]:
        """`size` bytes at a time, or what a slow pipe has so far; with no byte-order mark."""
        try:
            chunks = self._raw_chunks(size)
            if encoding:
                chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
            first = b""
            while len(first) < 4 and (more := next(chunks, b"")):
                first += more
            if (
                first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                or first[1:4:2] == b"\0\0"
            ):
                raise InputError(f"The file {NOT_UTF8}")
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from chunks
        except UnicodeError:
            raise InputError(f"The file is not {encoding} text. Check --encoding.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"The gzip file is damaged or cut short: {error}.") from None
        except OSError as error:
            raise InputError(f"Cannot read it: {error.strerror}.") from None

    def _raw_chunks(self, size: int) -> Iterator[bytes]:
        with ExitStack() as stack:
            file = stack.enter_context(open(self.path or 0, "rb", 0, closefd=bool(self.path)))
            if self.path and self.path.suffix.lower() == ".gz":
                unzipped = stack.enter_context(gzip.open(file))
                yield from iter(lambda: unzipped.read(size), b"")
                return
            while chunk := file.read(size):
                deadline = time.monotonic() + _PIPE_PATIENCE
                while len(chunk) < size and (patience := deadline - time.monotonic()) > 0:
                    if not select.select([file], [], [], patience)[0]:
                        break
                    if not (more := file.read(size - len(chunk))):
                        yield chunk
                        return
                    chunk += more
                yield chunk


def find_sources(
    paths: Sequence[Path], any_ending: bool = False, output_folder: Path | None = None
) -> list[Source]:
    """The files named, with each folder opened up. No path, or "-", is standard input."""
    skipped = output_folder and output_folder.resolve()
    sources: list[Source] = []
    for path in dict.fromkeys(paths or [Path("-")]):
        if path == Path("-"):
            sources.append(Source(None))
        elif path.is_dir():
            files = _files_in(path, skipped)
            sources += [Source(f, f.relative_to(path)) for f in files if any_ending or format_of(f)]
        else:
            sources.append(Source(path, Path(path.name)))
    return sources


def _files_in(folder: Path, skipped: Path | None) -> Iterator[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    for name in names:
        path = folder / name
        unfinished = name.startswith((".", "~$")) or name.lower().endswith(_UNFINISHED)
        if unfinished or path.resolve() == skipped:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_in(path, skipped)


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"--encoding: '{encoding}' is no text encoding. Try cp1252.") from None
