"""Streams sources through an annotator: to one output, or to one output each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from newstag.annotator import Annotator
from newstag.errors import InputError, NewstagError, UsageError
from newstag.records.blocks import Block, parse
from newstag.records.output import open_output, refuse_overwriting, splice
from newstag.records.reader import Reader
from newstag.records.sources import Source
from newstag.runs.ledger import claim
from newstag.runs.tally import FileReport, RunReport, Tally
from newstag.runs.workers import Workers

_BYTES_A_RECORD, _LARGEST_BLOCK = 350, 1 << 20


def annotate_block(annotator: Annotator, block: Block) -> tuple[bytes, Tally]:
    parsed = parse(block)
    if not parsed.records:
        return b"", Tally()
    found = annotator.annotate(parsed.records, parsed.lines, parsed.problems)
    count = len(parsed.records)
    tally = Tally(count, count - len(found.unwanted), Counter(found.outcomes))
    for row, problem in sorted(parsed.problems.items()):
        tally.count_problem(problem, parsed.lines[row])
    return splice(parsed.sources, parsed.records, found.results, found.unwanted), tally


class Run:
    def __init__(
        self,
        annotator: Annotator,
        reader: Reader,
        report: RunReport,
        jobs: int | None = None,
        advance: Callable[[int], None] = lambda records: None,
        work: Callable[[Any, Block], tuple[bytes, Tally]] = annotate_block,
    ) -> None:
        self._reader, self._report, self._advance = reader, report, advance
        self._recipe = f"{annotator.recipe} {reader.format} {reader.encoding}"
        self._block_size = min(annotator.batch_size * _BYTES_A_RECORD, _LARGEST_BLOCK)
        if annotator.in_torch and jobs:
            import torch

            torch.set_num_threads(jobs)
        self._workers = Workers(partial(work, annotator), 1 if annotator.in_torch else jobs)
        report.model = annotator.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.__exit__()

    def stream(self, sources: Sequence[Source]) -> Iterator[bytes]:
        """The output lines of all the sources. A bad file is reported, and the others go on."""
        for source in sources:
            with self._reporting(source) as file:
                yield from self._annotate(source, file)

    def to_one(self, sources: Sequence[Source], output: Path | None, min_records: int = 0) -> None:
        with open_output(output) as file:
            for lines in self.stream(sources):
                file.write(lines)
                if not output:
                    file.flush()
            if output and any(each.status == "failed" for each in self._report.files):
                raise NewstagError(f"{output} was not written, because an input failed.")
            self._require(min_records)

    def to_folder(self, sources: Sequence[Source], folder: Path, min_records: int = 0) -> None:
        for source in sources:
            if not source.path or (source.path.exists() and not source.path.is_file()):
                raise UsageError(f"A pipe has no name to give an output in {folder}. Use -o FILE.")
            if source.path.parent.resolve() == (folder / source.within).parent.resolve():
                raise UsageError(f"{folder} holds the inputs. Write to another folder.")
        for source in sources:
            assert source.path
            with (
                self._reporting(source) as report,
                claim(folder, source.path, source.within, self._recipe) as entry,
            ):
                if not entry:
                    report.status = "busy"
                    continue
                report.output = str(entry.output)
                if entry.is_current:
                    report.status = "skipped"
                else:
                    refuse_overwriting([entry.output], [source])
                    entry.begin()
                    with open_output(entry.output) as file:
                        for lines in self._annotate(source, report):
                            file.write(lines)
                entry.finish()
        self._require(min_records)

    @contextmanager
    def _reporting(self, source: Source) -> Iterator[FileReport]:
        report = self._report.add(FileReport(str(source)))
        try:
            yield report
        except InputError as error:
            report.status, report.message = "failed", str(error)
        if report.status == "interrupted":
            report.status = "done"

    def _annotate(self, source: Source, report: FileReport) -> Iterator[bytes]:
        tally = report.tally
        for lines, counted in self._workers.map(self._reader.blocks(source, self._block_size)):
            tally.add(counted)
            self._advance(counted.records)
            yield lines
        if tally.records and tally.faults == tally.records:
            raise InputError(f"No record could be read. On {tally.first_fault}")

    def _require(self, min_records: int) -> None:
        if (records := self._report.total.records) < min_records:
            raise NewstagError(
                f"Read {records:,} records, fewer than --min-records {min_records:,}. "
                "Check that the feed is still being fetched."
            )
