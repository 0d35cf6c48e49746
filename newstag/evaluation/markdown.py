"""The report as Markdown."""

import re
from collections.abc import Iterable
from typing import Any

from newstag.evaluation.tables import Table, details, overview

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!:]|(?<![^\W_])_|_(?![^\W_])")


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def markdown_table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(map(_text, cells)) + " |" for cells in (headings, *rows)]
    lines.insert(1, "|---" * len(list(headings)) + "|")
    return "\n".join(lines)


def _section(table: Table) -> list[str]:
    return [
        f"### {_text(table.title)}",
        markdown_table(table.headings, table.rows),
        _text(table.note),
    ]


def to_markdown(figures: dict[str, Any]) -> str:
    parts = [f"# {_text(figures['title'])}", *map(_text, figures["notes"])]
    parts += [part for table in overview(figures) for part in _section(table)]
    for model in figures["models"]:
        parts.append(f"## {_text(model['model'])}")
        parts += [part for table in details(model) for part in _section(table)]
    return "\n\n".join(filter(None, parts)) + "\n"
