from pathlib import Path
from typing import Annotated

from typer import Argument

from newstag import shipped
from newstag.cli.terminal import draw_table, plain

_SHIPPED = {
    "default": "The most accurate: n-grams, then RNN-Plus, then a transformer.",
    "fast": "For archives: the n-grams alone.",
    "rnn-plus": "Hui's network alone.",
}


def models(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="A model, or an architecture.")
    ] = None,
) -> None:
    """List the models and architectures, or describe one.

    \b
      newstag models
      newstag models default
      newstag models transformer
    """
    from newstag.architectures import ARCHITECTURES
    from newstag.bundle import CARD, MANIFEST, Bundle
    from newstag.training.plan import EXTRACTOR, trainable

    architectures = [*ARCHITECTURES, EXTRACTOR]
    if name is None:
        print(draw_table("Shipped models (-m)", ["model", "what"], _SHIPPED.items()))
        rows = [
            (arch, trainable(arch).__doc__, " ".join(_settings(arch))) for arch in architectures
        ]
        note = "`newstag models NAME` shows a model's card, or what each setting does."
        print(
            draw_table("Architectures (train --arch)", ["name", "what", "--set"], rows, note),
            end="",
        )
        return
    if name not in architectures or name in shipped.MODEL_NAMES or Path(name, MANIFEST).exists():
        card = (Bundle.open(name).folder / CARD).read_text("utf-8")
        print("\n".join(map(plain, card.splitlines())))
    if name in architectures:
        described = [
            (key, str(default).lower(), about)
            for key, default, about in trainable(name).Settings.describe()
        ]
        title = f"--arch {name}: {trainable(name).__doc__}"
        print(draw_table(title, ["--set", "default", "meaning"], described), end="")


def _settings(arch: str) -> list[str]:
    from newstag.training.plan import trainable

    return [key for key, _, _ in trainable(arch).Settings.describe()]
