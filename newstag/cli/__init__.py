"""The command line. Each command imports its machinery when it runs, so that --help is quick."""

import gc
import signal
import sys
from typing import Annotated

import typer

from newstag.cli import deals, evaluate, featurize, models, tag, train
from newstag.cli.failures import explain
from newstag.cli.terminal import complain

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    tag.tag,
    deals.deals,
    train.train,
    evaluate.evaluate,
    featurize.featurize,
    models.models,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"newstag {version('newstag')}")
        raise typer.Exit


@app.callback()
def newstag(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Tag financial news as fundraising, m_and_a or general.

    \b
      newstag tag feed.jsonl > labeled.jsonl
      newstag deals inbox/ -o morning.csv
      newstag train labels.csv -o mine
      newstag evaluate held-out.csv -m mine -m default
    """


def main() -> None:
    # As an exception, so that temporary files and workers are cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # Parsing makes many objects and no cycles.
    try:
        app(prog_name="newstag")
    except Exception as error:
        if not (failure := explain(error)):
            raise
        complain(str(failure))
        sys.exit(failure.status)
    finally:
        gc.freeze()  # Spares the interpreter a last search of the models for garbage.
