"""What the streaming commands share: the account of the run, however it ends."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from newstag.cli.failures import explain
from newstag.cli.options import output_file
from newstag.cli.terminal import TerminalProgress, complain
from newstag.errors import UsageError

if TYPE_CHECKING:
    from newstag.annotator import Annotator
    from newstag.records.reader import Reader
    from newstag.records.sources import Source
    from newstag.runs.tally import RunReport


def tune_for_streaming() -> None:
    """Call before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would crowd the workers.
    # Once it has freed a block this large, glibc reuses memory instead of mapping it anew.
    bytes(24 << 20)


def find_inputs(
    files: list[Path] | None,
    reader: "Reader",
    output: Path | None,
    side_output: Path | None,
    to_folder: bool = False,
) -> list["Source"]:
    """The sources, none of which an output may replace. No `output` is standard output."""
    from newstag.records.output import refuse_among_inputs, refuse_overwriting
    from newstag.records.sources import find_sources

    folder = output if to_folder else None
    for file in filter(None, [None if to_folder else output, side_output]):
        refuse_among_inputs(file, files or [], folder)
    sources = find_sources(files or [], bool(reader.format), folder)
    refuse_overwriting([output, *filter(None, [side_output])], sources)
    return sources


@contextmanager
def reporting(summary: Path | None) -> Iterator["RunReport"]:
    """Says what went wrong, writes the summary, and exits with the run's status."""
    from newstag.records.blocks import to_json
    from newstag.records.output import atomic
    from newstag.runs.tally import RunReport

    report = RunReport()
    try:
        yield report
    except BaseException as error:
        if isinstance(error, UsageError):  # The mistake may be that --summary names an input.
            summary = None
        report.failure = str(error) or type(error).__name__
        if isinstance(error, BrokenPipeError | KeyboardInterrupt | SystemExit):
            stop = {BrokenPipeError: signal.SIGPIPE, KeyboardInterrupt: signal.SIGINT}.get(
                type(error), signal.SIGTERM
            )
            report.failure, report.failure_status = f"Stopped by {stop.name}.", 128 + stop
            raise typer.Exit(report.failure_status) from None
        if failure := explain(error):
            report.failure, report.failure_status = str(failure), failure.status
        raise
    finally:
        for complaint in filter(None, (file.complaint for file in report.files)):
            complain(complaint)
        if summary:
            with atomic(summary) as file:
                file.write(to_json(report.as_json()) + b"\n")
    TerminalProgress().note(_closing_line(report))
    raise typer.Exit(report.exit_status)


def _closing_line(report: "RunReport") -> str:
    total = report.total
    counts: list[Any] = [*total.labels.most_common(6), *total.errors.most_common()]
    counts += [("files already done", sum(file.status == "skipped" for file in report.files))]
    told = ", ".join(f"{name or 'doubtful'} {count:,}" for name, count in counts if count)
    return f"{total.records:,} records in {report.seconds:.1f} s" + f": {told}" * bool(told)


class Files:
    """What `tag` or `featurize` reads and writes, checked before the model is even opened."""

    def __init__(
        self,
        files: list[Path] | None,
        reader: "Reader",
        output: str | None,
        summary: Path | None = None,
    ) -> None:
        self._reader, self._target = reader, output_file(output, or_folder=True)
        self._to_folder = bool(output and self._target and _is_folder(output, files or []))
        self._sources = find_inputs(files, reader, self._target, summary, self._to_folder)

    def annotate(
        self, annotator: "Annotator", report: "RunReport", jobs: int | None, min_records: int = 0
    ) -> None:
        from newstag.runs.run import Run

        progress = TerminalProgress(bool(self._target) or not sys.stdout.isatty())
        with (
            progress.task("Reading") as advance,
            Run(annotator, self._reader, report, jobs, advance) as run,
        ):
            if self._target and self._to_folder:
                run.to_folder(self._sources, self._target, min_records)
            else:
                run.to_one(self._sources, self._target, min_records)


def _is_folder(output: str, files: list[Path]) -> bool:
    """`inbox -o tagged` means the same as `inbox/ -o tagged/`."""
    path = Path(output)
    like_the_input = not path.suffix and not path.exists() and any(map(Path.is_dir, files))
    return output.endswith(os.sep) or path.is_dir() or like_the_input
