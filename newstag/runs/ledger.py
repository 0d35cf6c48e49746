"""An output folder's memory: which input each file came from, and whether it is up to date."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from newstag.errors import InputError, NewstagError
from newstag.records.output import temporary_names

LEDGER = ".newstag"


class Entry:
    """One output's note. Whoever has it open holds its lock."""

    def __init__(self, descriptor: int, output: Path, source: Path, recipe: str) -> None:
        self._descriptor, self.output, self._source, self._recipe = (
            descriptor,
            output,
            source,
            recipe,
        )
        try:
            self._note: dict[str, Any] = json.loads(os.pread(descriptor, 1 << 16, 0))
        except ValueError:  # New, or cut short by a crash.
            self._note = {}
        status = source.stat()
        self._stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        self._digest = self._note.get("digest")
        if not self._digest or self._note.get("stamp") != self._stamp:
            with source.open("rb") as file:
                self._digest = hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def is_anothers(self) -> bool:
        """The name belongs to another input, or to a file that newstag did not write."""
        owner = self._note.get("input")
        if not owner:
            return self.output.exists()
        moved_here = self._note["digest"] == self._digest and not os.path.exists(owner)
        return owner != str(self._source) and not moved_here

    @property
    def is_current(self) -> bool:
        same = self._note.get("digest") == self._digest and self._note.get("recipe") == self._recipe
        return same and self.output.exists()

    def begin(self) -> None:
        self._write(None)
        pattern = temporary_names(self.output).format("*")
        for leftover in self.output.parent.glob(pattern):  # Of a run that was killed.
            leftover.unlink(missing_ok=True)

    def finish(self) -> None:
        self._write(self._recipe)

    def _write(self, recipe: str | None) -> None:
        note = {"input": str(self._source), "stamp": self._stamp, "digest": self._digest}
        note["recipe"] = recipe
        if note != self._note:
            # Padded and in place: the lock is on this file, and a kill must not leave it empty.
            size = os.fstat(self._descriptor).st_size
            os.pwrite(self._descriptor, json.dumps(note).encode().ljust(size), 0)
            self._note = note


def _names(source: Path, within: Path) -> Iterator[Path]:
    """a.jsonl keeps its name and a.csv becomes a.csv.jsonl. A name that is taken gains a hash."""
    stem = within.name.removesuffix(".gz").removesuffix(".jsonl")
    ending = ".jsonl.gz" if within.suffix == ".gz" else ".jsonl"
    yield within.with_name(stem + ending)
    yield within.with_name(f"{stem}.{hashlib.sha256(bytes(source)).hexdigest()[:8]}{ending}")


@contextmanager
def claim(folder: Path, source: Path, within: Path, recipe: str) -> Iterator[Entry | None]:
    """The input's entry, or None while another run holds it."""
    source = source.parent.resolve() / source.name
    for name in _names(source, within):
        note = folder / LEDGER / name
        try:
            note.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(note, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise NewstagError(f"Cannot write in {folder}: {error.strerror}.") from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                entry = Entry(descriptor, folder / name, source, recipe)
            except BlockingIOError:
                entry = None
            except OSError as error:
                raise InputError(f"Cannot read it: {error.strerror}.") from None
            if not (entry and entry.is_anothers):
                yield entry
                return
        finally:
            # Workers that were forked meanwhile share the lock, so closing would not free it.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)
    raise InputError(f"Its output name, {folder / name}, is taken. Move that file away.")
