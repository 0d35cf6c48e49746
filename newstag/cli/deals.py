import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from newstag.cli import options as shared
from newstag.cli.running import find_inputs, reporting, tune_for_streaming
from newstag.cli.terminal import TerminalProgress, draw_table
from newstag.errors import NewstagError


def deals(
    files: shared.Files = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="OUT", help="A file: .csv, .tsv or .jsonl.")
    ] = None,
    since: Annotated[
        str | None,
        Option(
            metavar="WHEN", help="Only stories since then (24h, 7d, 2026-03-01), and undated ones."
        ),
    ] = None,
    model: shared.Model = "default",
    jobs: shared.Jobs = None,
    summary: shared.Summary = None,
    format_: shared.Format = None,
    encoding: shared.Encoding = None,
    headline_field: shared.HeadlineField = None,
    synopsis_field: shared.SynopsisField = None,
    extractor: shared.Extractor = None,
) -> None:
    """Make a deal sheet: one row a deal, repeated stories merged.

    \b
      newstag deals feed.rss
      newstag deals inbox/ --since 24h -o morning.csv

    Takes raw or already tagged files. Shows a table on a terminal, and writes JSONL elsewhere.
    """
    tune_for_streaming()
    from newstag.deals.mentions import parse_since
    from newstag.deals.merging import deal_sheet
    from newstag.records.blocks import from_json
    from newstag.runs.mentions import find_mentions
    from newstag.runs.run import Run
    from newstag.tagger import Tagger

    target = shared.output_file(output)
    with reporting(summary) as report:
        reader = shared.reader(format_, encoding, headline_field, synopsis_field)
        sources = find_inputs(files, reader, target, summary)
        work = partial(find_mentions, parse_since(since) if since else None)
        tagger = Tagger(
            model,
            extract=True,
            extractor=extractor,
            headline_field=headline_field,
            synopsis_field=synopsis_field,
        )
        with (
            TerminalProgress().task("Reading") as advance,
            Run(tagger, reader, report, jobs, advance, work) as run,
        ):
            mentions = [
                from_json(line) for lines in run.stream(sources) for line in lines.splitlines()
            ]
        if sources and all(file.status == "failed" for file in report.files):
            raise NewstagError("No input could be read, so there is no deal sheet.")
        _write(deal_sheet(mentions), target)


def _write(rows: list[dict[str, Any]], target: Path | None) -> None:
    from newstag.deals.merging import COLUMNS
    from newstag.records.blocks import to_json
    from newstag.records.output import open_output
    from newstag.records.sources import format_of

    with open_output(target, COLUMNS) as file:
        if not target and sys.stdout.isatty():
            headings = ["date", "company", "deal", "status", "amount", "with"]
            file.write(draw_table("", headings, map(_on_screen, rows)).encode())
            return
        for row in rows:
            if target and format_of(target) in ("csv", "tsv"):
                row = {key: "; ".join(v) if isinstance(v, list) else v for key, v in row.items()}
            file.write(to_json(row) + b"\n")


def _on_screen(row: dict[str, Any]) -> list[str]:
    amount = ""
    if value := row["amount"]:
        size, unit = next(
            (s, u) for s, u in ((1e9, "B"), (1e6, "M"), (1e3, "K"), (0, "")) if value >= s
        )
        amount = f"{row['currency'] or ''} {value / (size or 1):.4g}{unit}"
    if row["other_sums"]:
        amount += f" (also {', '.join(row['other_sums'])})"
    company = row["company"] or f'"{row["headline"][:60]}"'
    kind = row["stage"] or row["event"]
    return [
        row["date"] or "",
        company,
        kind,
        row["status"],
        amount.strip(),
        ", ".join(row["counterparties"]),
    ]
