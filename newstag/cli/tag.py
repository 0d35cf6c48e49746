from typing import Annotated

from typer import Option

from newstag.cli import options as shared
from newstag.cli.running import Files, reporting, tune_for_streaming


def tag(
    files: shared.Files = None,
    output: shared.Output = None,
    model: shared.Model = "default",
    extract: Annotated[
        bool, Option("--extract", help="Add each deal's parties, sums, stage and status.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that moved the decision most.")
    ] = False,
    only: Annotated[
        str | None,
        Option(metavar="NAME,...", help="Drop confident results of other labels or events."),
    ] = None,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Below this, the label is null.", show_default=False)
    ] = 0.0,
    jobs: shared.Jobs = None,
    summary: shared.Summary = None,
    min_records: shared.MinRecords = 0,
    format_: shared.Format = None,
    encoding: shared.Encoding = None,
    headline_field: shared.HeadlineField = None,
    synopsis_field: shared.SynopsisField = None,
    extractor: shared.Extractor = None,
    device: shared.Device = "auto",
) -> None:
    """Label each story. Its record comes back with one more key.

    \b
      newstag tag feed.jsonl > labeled.jsonl
      newstag tag feed.rss --extract --only fundraising,m_and_a -o deals.csv
      newstag tag inbox/ -o tagged/ --summary run.json
      tail -f feed.jsonl | newstag tag -m fast

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some records were unreadable.
    """
    tune_for_streaming()
    from newstag.tagger import Tagger

    with reporting(summary) as report:
        reader = shared.reader(format_, encoding, headline_field, synopsis_field)
        checked = Files(files, reader, output, summary)
        tagger = Tagger(
            model,
            extract=extract,
            extractor=extractor,
            explain=explain,
            min_confidence=min_confidence,
            headline_field=headline_field,
            synopsis_field=synopsis_field,
            device=device,
        )
        if only is not None:
            tagger.keep_only(only.split(","))
        checked.annotate(tagger, report, jobs, min_records)
