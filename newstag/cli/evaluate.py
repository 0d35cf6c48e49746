import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

from newstag import shipped
from newstag.cli import options as shared
from newstag.cli.running import find_inputs, tune_for_streaming
from newstag.cli.terminal import complain, draw_table, plain
from newstag.errors import NewstagError, UsageError

if TYPE_CHECKING:
    from newstag.evaluation.evaluator import Evaluation

_REPORT_OF = {".json": "json", ".md": "markdown", ".html": "html", ".htm": "html"}


def evaluate(
    files: shared.Files = None,
    models: Annotated[
        list[str] | None,
        Option("-m", "--model", metavar="MODEL", help=f"{shared.MODEL_HELP} Several are compared."),
    ] = None,
    report: Annotated[
        Literal["table", "json", "markdown", "html"] | None,
        Option(help="Else as -o's extension says, or table."),
    ] = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="OUT", help="A file for the report.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="FIELD", help="Break the results down by this field.")
    ] = None,
    errors: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the first model's mistakes, most confident first."),
    ] = None,
    fail_under: Annotated[
        float | None, Option(metavar="P", help="Fail if the first model's accuracy is below this.")
    ] = None,
    jobs: shared.Jobs = None,
    label_field: shared.LabelField = "label",
    format_: shared.Format = None,
    encoding: shared.Encoding = None,
    headline_field: shared.HeadlineField = None,
    synopsis_field: shared.SynopsisField = None,
    extractor: shared.Extractor = None,
    device: shared.Device = "auto",
) -> None:
    """Score models on labelled stories.

    \b
      newstag evaluate held-out.csv
      newstag evaluate held-out.csv -m mine -m default -o report.html
      newstag evaluate held-out.csv -m mine --fail-under 0.9 --errors wrong.csv

    With no input at all, it scores the built-in sample, as a demonstration.
    """
    tune_for_streaming()
    from newstag.dataset import Dataset
    from newstag.evaluation.evaluator import SAMPLE_NOTE, Evaluation, is_sample
    from newstag.records.output import open_output
    from newstag.records.sources import FORMATS
    from newstag.tagger import Tagger

    if fail_under is not None and not 0 <= fail_under <= 1:
        raise UsageError(f"--fail-under is from 0 to 1, such as 0.9, not {fail_under:g}.")
    if not files and (sys.stdin.isatty() or os.path.samestat(os.fstat(0), os.stat(os.devnull))):
        files = [shipped.LABELLED_SAMPLE]
    reader = shared.reader(format_, encoding, headline_field, synopsis_field)
    target = shared.output_file(output)
    ending = Path((output or "").lower().removesuffix(".gz")).suffix
    if ending in FORMATS["csv"] + FORMATS["tsv"]:
        raise UsageError("A report is not a CSV table. For the mistakes as one, use --errors.")
    kind = report or _REPORT_OF.get(ending, "table")
    sources = find_inputs(files, reader, target, errors)
    names = models or [os.environ.get("NEWSTAG_MODEL") or "default"]
    taggers = [Tagger(name, extractor=extractor, device=device) for name in names]
    data = Dataset.read(sources, reader, label_field)
    if (sample := is_sample(data)) and fail_under is not None:
        raise UsageError(
            "--fail-under refuses the built-in sample. Name a file of your own labels."
        )

    evaluation = Evaluation(data, taggers, jobs)
    names = [*map(str, sources[:3]), *["…"] * (len(sources) > 3)]
    figures = {"title": SAMPLE_NOTE if sample else f"Evaluation on {', '.join(names)}"}
    figures |= evaluation.figures(by, extractor)
    with open_output(target) as file:
        file.write(_render(kind, figures, evaluation).encode(errors="replace"))
    if errors:
        evaluation.write_mistakes(errors)
    if evaluation.data.left_out and (target or kind != "table"):
        complain(evaluation.data.describe_left_out())
    if fail_under is not None and (accuracy := evaluation.gated_accuracy()) < fail_under:
        raise NewstagError(
            f"Accuracy is {accuracy:.4f}, below --fail-under {fail_under:g}. "
            "Rows with a label that the model does not know count as wrong."
        )
    raise Exit(3 if data.has_unreadable_rows else 0)


def _render(kind: str, figures: dict[str, Any], evaluation: "Evaluation") -> str:
    import json

    from newstag.evaluation import html, markdown, tables

    if kind == "json":
        return json.dumps(figures, indent=1) + "\n"
    if kind == "html":
        return html.to_html(figures, evaluation)
    if kind == "markdown":
        return markdown.to_markdown(figures)
    parts = [plain(line) + "\n" for line in (figures["title"], *figures["notes"])]
    parts += [draw_table(*table) for table in tables.overview(figures)]
    for model in figures["models"]:
        owner = f"{model['model']}: " * (len(figures["models"]) > 1)
        for table in tables.details(model, whole_matrix=False):
            parts.append(draw_table(owner + table.title, *table[1:]))
    return "\n".join(parts)
