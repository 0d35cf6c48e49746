"""Tags financial news as fundraising, m_and_a or general.

>>> import newstag
>>> newstag.load().tag("Lumora raises $12 million in Series A funding")["newstag"]["label"]
'fundraising'
"""

from typing import TYPE_CHECKING, Any

from newstag.errors import NewstagError

if TYPE_CHECKING:
    from pathlib import Path

    from newstag.tagger import Tagger

__all__ = ["NewstagError", "load"]


def load(model: "str | Path" = "default", **options: Any) -> "Tagger":
    """A tagger for a shipped model's name, or for a folder that `newstag train` wrote.

    The options are those of `newstag tag`: extract, extractor, explain, min_confidence,
    headline_field, synopsis_field and device.
    """
    from newstag.tagger import Tagger

    return Tagger(model, **options)
