import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from newstag.cli import options as shared
from newstag.cli.terminal import TerminalProgress, complain, plain
from newstag.errors import UsageError


def train(
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="The folder to write the model to.")
    ],
    files: shared.Files = None,
    arch: Annotated[
        str | None,
        Option(metavar="NAME", help="One that `newstag models` lists; else chosen by validation."),
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option(
            "--from", metavar="MODEL", help="A model to adapt or build on; or a cascade's stages."
        ),
    ] = None,
    dev: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Rows to validate and calibrate on; else some are held out."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting; see `newstag models NAME`."),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="An encoder on the Hugging Face hub, or a folder.")
    ] = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="GloVe vectors; else the shipped embeddings.")
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="Distil: it labels the --unlabelled stories.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Stories for --teacher to label.")
    ] = None,
    refit: Annotated[
        bool, Option("--refit", help="After validating, train again with the dev rows.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Download nothing; use what ships.")] = False,
    seed: Annotated[
        int, Option(min=0, max=2**31, metavar="N", help="The same seed gives the same model.")
    ] = 0,
    force: Annotated[bool, Option("--force", help="Replace the model in DIR.")] = False,
    dictionary: Annotated[
        str | None,
        Option(metavar="LANG", help="Freeze a new lexicon from this Enchant dictionary."),
    ] = None,
    pos_tagger: Annotated[
        Path | None, Option(metavar="DIR", help="Freeze the perceptron in this NLTK data folder.")
    ] = None,
    device: shared.Device = "auto",
    label_field: shared.LabelField = "label",
    format_: shared.Format = None,
    encoding: shared.Encoding = None,
    headline_field: shared.HeadlineField = None,
    synopsis_field: shared.SynopsisField = None,
) -> None:
    """Train a model on your own labels, or adapt one.

    \b
      newstag train labels.csv -o mine
      newstag train corrections.csv --from default -o mine
      newstag train labels.jsonl --arch rnn-plus --set preset=paper -o paper

    With no --arch it tries what suits the amount of data, and keeps the best. For that it may
    download one small encoder. Your text never leaves the machine.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if offline:
        os.environ["HF_HUB_OFFLINE"] = "1"
    from newstag.bundle import check_destination
    from newstag.dataset import Dataset
    from newstag.features.stories import Stories
    from newstag.records.reader import read_records
    from newstag.records.sources import find_sources
    from newstag.training import trainer
    from newstag.training.card import verdict
    from newstag.training.plan import Plan

    if bool(teacher) != bool(unlabelled):
        raise UsageError("--teacher and --unlabelled go together.")
    plan = Plan(
        arch,
        dict(map(_key_and_value, settings or [])),
        sources=sources or [],
        vectors=vectors,
        encoder=encoder,
        teacher=teacher,
        dictionary=dictionary,
        pos_tagger=pos_tagger,
        refit=refit,
        offline=offline,
        seed=seed,
        device=device,
        force=force,
        command=shlex.join(["newstag", *sys.argv[1:]]),
    )
    plan.check()
    check_destination(output, force)
    reader = shared.reader(format_, encoding, headline_field, synopsis_field)
    data = Dataset.read(find_sources(files or [], bool(format_)), reader, label_field)
    if dev:
        plan.dev = Dataset.read(find_sources(dev, bool(format_)), reader, label_field)
    if unlabelled:
        records, unreadable = read_records(find_sources(unlabelled, bool(format_)), reader)
        if unreadable:
            complain(f"--unlabelled: left out {len(unreadable):,} rows. {unreadable[0].message}")
        plan.unlabelled = Stories.clean(*reader.fields.pick(records))
    if data.left_out:
        complain(data.describe_left_out())
    bundle = trainer.train(data, output, plan, TerminalProgress())
    print(*map(plain, [f"Wrote {output}.", *verdict(bundle)]), sep="\n")
    raise Exit(3 if data.has_unreadable_rows or (plan.dev and plan.dev.has_unreadable_rows) else 0)


def _key_and_value(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, not '{setting}'.")
    return key.strip(), value.strip()
