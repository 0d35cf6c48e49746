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

if TYPE_CHECKING:
    from newstag.annotator import Annotator
    from newstag.records.reader import Reader
    from newstag.records.sources import Source
    from newstag.runs.tally import RunReport


def one_blas_thread() -> None:
    """Before numpy is imported: workers use the cores, and its threads would crowd them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def find_inputs(
    files: list[Path] | None, reader: "Reader", *outputs: Path | None
) -> list["Source"]:
    """The sources, none of which the outputs may replace. The first output may be standard output."""
    from newstag.records.output import refuse_overwriting
    from newstag.records.sources import find_sources

    sources = find_sources(files or [], bool(reader.format), outputs)
    refuse_overwriting([*outputs[:1], *filter(None, outputs[1:])], sources)
    return sources


@contextmanager
def reporting(
    summary: Path | None, files: list[Path] | None, output: Path | None
) -> Iterator["RunReport"]:
    """Says what went wrong, writes the summary, and exits with the run's status."""
    from newstag.records.blocks import to_json
    from newstag.records.output import atomic, refuse_overwriting
    from newstag.records.sources import Source
    from newstag.runs.tally import RunReport

    if summary:  # It is written on failure too, so this check cannot wait.
        named = [Source(path) for path in files] if files else [Source(None)]
        refuse_overwriting([output, summary], named)
    report = RunReport()
    try:
        yield report
    except BaseException as error:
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


def annotate_files(
    annotator: "Annotator",
    reader: "Reader",
    report: "RunReport",
    files: list[Path] | None,
    output: str | None,
    jobs: int | None,
    summary: Path | None = None,
    min_records: int = 0,
) -> None:
    from newstag.runs.run import Run

    target = output_file(output)
    sources = find_inputs(files, reader, target, summary)
    progress = TerminalProgress(bool(target) or not sys.stdout.isatty())
    with progress.task("Reading") as advance, Run(annotator, reader, report, jobs, advance) as run:
        if (
            target
            and output
            and (output.endswith(os.sep) or target.is_dir() or _is_folder_job(files, target))
        ):
            run.to_folder(sources, target, min_records)
        else:
            run.to_one(sources, target, min_records)


def _is_folder_job(files: list[Path] | None, target: Path) -> bool:
    """`inbox -o tagged` means the same as `inbox/ -o tagged/`."""
    return not target.suffix and not target.exists() and any(path.is_dir() for path in files or [])
