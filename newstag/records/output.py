"""Writing results: into the user's own bytes, and into files that appear whole or not at all."""

import gzip
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from newstag.errors import NewstagError, UsageError
from newstag.records.fields import RESULT_KEY, Record
from newstag.records.sources import Source, format_of
from newstag.records.spans import without_key
from newstag.records.spreadsheet import Table

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
_KEY = f'"{RESULT_KEY}":'.encode()


def splice(
    sources: Iterable[bytes],
    records: Sequence[Record],
    results: Iterable[bytes],
    dropped: Iterable[int] = (),
) -> bytes:
    """A line for each record: its own bytes, with its result as the last key."""
    pieces = [b"", b"," + _KEY, b"", b"}\n"] * len(records)
    pieces[0::4], pieces[2::4] = [source[:-1] for source in sources], results
    for row in [row for row, record in enumerate(records) if not record or RESULT_KEY in record]:
        pieces[4 * row] = without_key(pieces[4 * row] + b"}", RESULT_KEY)[:-1]
        if pieces[4 * row] == b"{":
            pieces[4 * row + 1] = _KEY
    for row in dropped:
        pieces[4 * row : 4 * row + 4] = [b""] * 4
    return b"".join(pieces)


def refuse_overwriting(outputs: Sequence[Path | None], sources: Sequence[Source]) -> None:
    """No output may be an input, or another output. None is standard output."""
    taken: dict[Any, str] = {_identity(s.path, 0): "an input" for s in sources}
    for output in outputs:
        identity = _identity(output, 1)
        if identity and identity in taken:
            name = output or "Standard output"
            raise UsageError(f"{name} is also {taken[identity]}. Write to another file.")
        taken[identity] = "another output"


def refuse_among_inputs(file: Path, inputs: Sequence[Path], output_folder: Path | None) -> None:
    """The next run would read it, and could not tell it from a feed that must not be replaced."""
    above = file.resolve().parents
    if not (output_folder and output_folder.resolve() in above):
        for folder in (path for path in inputs if path.resolve() in above):
            raise UsageError(f"{file} is inside the input folder {folder}. Write it elsewhere.")


def _identity(path: Path | None, descriptor: int) -> Any:
    """The same for every name of one regular file; None for a pipe or a terminal."""
    target = path or descriptor
    if os.path.isfile(target):
        status = os.stat(target)
        return status.st_dev, status.st_ino
    return path.resolve() if path and not path.exists() else None


def temporary_names(path: Path) -> str:
    """The pattern of `path`'s unfinished copies, with {} for what tells them apart."""
    return f".{zlib.crc32(os.fsencode(path.name)):08x}.{{}}.tmp"


@contextmanager
def atomic(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that takes `path`'s place if the block ends well. None is standard output."""
    try:
        # /dev/stderr may lead to a log file, which must be added to and not replaced.
        if not path or path.parent in _DEVICE_FOLDERS or (path.exists() and not path.is_file()):
            with open(path or 1, "ab" if path else "wb", closefd=bool(path)) as stream:
                yield stream
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(temporary_names(target).format(secrets.token_hex(4)))
        try:
            with open(temporary, "xb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NewstagError(f"Cannot write {path or 'the output'}: {error.strerror}.") from None


@contextmanager
def open_output(path: Path | None, columns: Sequence[str] = ()) -> Iterator[Any]:
    """Takes whole JSON lines, and writes them as the name's ending asks.

    A table starts with `columns`, also when it has no rows.
    """
    with ExitStack() as stack:
        file: Any = stack.enter_context(atomic(path))
        if path and path.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
        kind = format_of(path) if path else None
        if path and kind in ("csv", "tsv"):
            spool = stack.enter_context(tempfile.TemporaryFile(dir=path.resolve().parent))
            yield (table := Table(spool, columns))
            table.save(file, "," if kind == "csv" else "\t")
        else:
            yield file
