"""The options that several commands share, so that each means the same everywhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from newstag.errors import UsageError

if TYPE_CHECKING:
    from newstag.records.reader import Reader

MODEL_HELP = "default, fast, rnn-plus, or a folder that train wrote."

Files = Annotated[
    list[Path] | None,
    Argument(
        metavar="FILE...", help="Files or folders. None, or -, is standard input.", readable=False
    ),
]
Output = Annotated[
    str | None,
    Option(
        "-o",
        "--output",
        metavar="OUT",
        help="A file (.jsonl, .csv, .tsv; .gz compresses), or a folder/ for one output per input.",
    ),
]
Model = Annotated[
    str, Option("-m", "--model", envvar="NEWSTAG_MODEL", metavar="MODEL", help=MODEL_HELP)
]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="jsonl, json, xml, csv, tsv or text, whatever the extension.",
    ),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of the input, if it is not UTF-8.")]
HeadlineField = Annotated[
    str | None, Option(metavar="KEY", help="The headline's key or dotted path.")
]
SynopsisField = Annotated[
    str | None, Option(metavar="KEY", help="The synopsis's key or dotted path.")
]
LabelField = Annotated[str, Option(metavar="KEY", help="The true label's key or dotted path.")]
Jobs = Annotated[
    int | None, Option(min=1, max=256, metavar="N", help="Cores to use; else all, up to 16.")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"], Option(help="Where torch runs, if it is needed.")
]
Extractor = Annotated[
    str | None, Option(metavar="DIR", help="Read deals with your own --arch deal-spans model.")
]
Summary = Annotated[
    Path | None, Option(metavar="FILE", help="Write an account of the run as JSON.")
]
MinRecords = Annotated[
    int, Option(min=0, metavar="N", help="Fail if fewer records were read.", show_default=False)
]


def reader(
    format_: str | None, encoding: str | None, headline: str | None, synopsis: str | None
) -> "Reader":
    from newstag.records.fields import Fields
    from newstag.records.reader import Reader

    return Reader(format_, encoding, Fields(headline, synopsis))


def output_file(output: str | None, or_folder: bool = False) -> Path | None:
    if output and output.lower().endswith((".xlsx", ".xls", ".ods")):
        raise UsageError("newstag writes no workbooks. Name a .csv, which Excel opens.")
    if output and output.endswith("/") and not or_folder:
        raise UsageError(f"-o takes a file here, not the folder {output}.")
    return Path(output) if output and output != "-" else None
