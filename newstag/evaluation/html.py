"""The report as one HTML file, with no script and nothing to fetch."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

from newstag.evaluation.evaluator import Evaluation
from newstag.evaluation.metrics import Predictions
from newstag.evaluation.tables import Table, details, overview, percent
from newstag.features.stories import Stories
from newstag.tagger import Tagger

_MISTAKES_SHOWN, _CURVES_SHOWN = 20, 8
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#8c510a")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-top: 1px solid #8886; padding-top: 1rem }
h3 { margin: 1rem 0 .3rem; font-size: 1rem }
.row { display: flex; flex-wrap: wrap; gap: .5rem 3rem; align-items: start }
section { max-width: 100%; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #8884; text-align: right }
tr > :first-child, .mistakes td, .mistakes th { text-align: left; vertical-align: top }
.mistakes td:last-child { overflow-wrap: anywhere }
small { opacity: .75 }
svg { width: 330px; font-size: 11px; display: block } svg text { fill: currentColor }
.key { max-width: 330px } .key span { display: inline-block; margin-right: 1em }
"""


def _table(table: Table) -> str:
    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = row(table.headings, "th") + "".join(row(cells, "td") for cells in table.rows)
    return (
        f"<section><h3>{escape(table.title)}</h3><table>{rows}</table>"
        f"<small>{escape(table.note)}</small></section>"
    )


def _at(x: float, y: float) -> tuple[str, str]:
    return f"{42 + 275 * x:.1f}", f"{230 - 220 * y:.1f}"


def _line(
    points: Iterable[tuple[float, float]], colour: str, style: str = 'stroke-width="2"'
) -> str:
    path = " ".join(",".join(_at(*point)) for point in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def _plot(title: str, across: str, up: str, marks: str, key: str) -> str:
    grid = "".join(
        _line([(t, 0), (t, 1)], "#8884", "")
        + _line([(0, t), (1, t)], "#8884", "")
        + f'<text x="{_at(t, 0)[0]}" y="245" text-anchor="middle">{t:g}</text>'
        + f'<text x="37" y="{_at(0, t)[1]}" dy="4" text-anchor="end">{t:g}</text>'
        for t in (0, 0.2, 0.4, 0.6, 0.8, 1)
    )
    return (
        f"<section><h3>{title}</h3>"
        f'<svg viewBox="0 0 330 265" role="img" aria-label="{title}">{grid}{marks}'
        f'<text x="180" y="261" text-anchor="middle">{across}</text>'
        f'<text transform="translate(11 120) rotate(-90)" text-anchor="middle">{up}</text>'
        f'</svg><div class="key"><small>{key}</small></div></section>'
    )


def _precision_recall(found: Predictions) -> str:
    from sklearn.metrics import precision_recall_curve

    support = found.confusion.sum(1)
    largest = sorted(
        np.argsort(-support, kind="stable")[: min(_CURVES_SHOWN, np.count_nonzero(support))]
    )
    marks = key = ""
    for label, colour in zip(largest, _COLOURS, strict=False):
        precision, recall, _ = precision_recall_curve(found.truth == label, found.scores[:, label])
        marks += _line(dict.fromkeys(zip(recall.round(3), precision.round(3), strict=True)), colour)
        key += f'<span><b style="color:{colour}">━</b> {escape(found.labels[label])}</span>'
    return _plot("Precision and recall", "recall", "precision", marks, key)


def _calibration(found: Predictions) -> str:
    marks = _line([(0, 0), (1, 1)], "#888", 'stroke-dasharray="4"')
    for said, was, rows in found.reliability():
        radius = 2.5 + 7 * (rows / len(found.truth)) ** 0.5
        marks += '<circle cx="{}" cy="{}" '.format(*_at(said, was))
        marks += f'r="{radius:.1f}" fill="{_COLOURS[0]}"><title>{rows:,} rows</title></circle>'
    return _plot(
        "Calibration",
        "confidence",
        "accuracy",
        marks,
        "On the diagonal, confidence means what it says.",
    )


def _marked(text: str, words: list[str]) -> str:
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    pieces = re.split(rf"(?<!\w)({pattern})(?!\w)", text, flags=re.I)
    return "".join(
        f"<mark>{escape(p)}</mark>" if at % 2 else escape(p) for at, p in enumerate(pieces)
    )


def _mistakes(tagger: Tagger, found: Predictions, stories: Stories) -> str:
    from newstag.evidence import find_evidence

    rows = found.mistakes()[:_MISTAKES_SHOWN]
    if not len(rows):
        return ""
    stories = stories.take(rows)
    evidence = find_evidence(
        tagger.model, stories, found.predicted[rows], tagger.model.decide(stories)[1]
    )
    body = "".join(
        f"<tr><td>{escape(found.labels[found.truth[row]])}</td>"
        f"<td>{escape(found.labels[found.predicted[row]])}</td><td>{percent(found.confidence[row])}</td>"
        f"<td>{_marked(text[:600], [word['text'] for word in words])}</td></tr>"
        for row, text, words in zip(rows, stories.texts(), evidence, strict=True)
    )
    return (
        '<section class="mistakes"><h3>Most confident mistakes</h3><table>'
        "<tr><th>true</th><th>predicted</th><th>confidence</th>"
        f"<th>story, with its <mark>evidence</mark></th></tr>{body}</table></section>"
    )


def to_html(figures: dict[str, Any], evaluation: Evaluation) -> str:
    title = escape(figures["title"])
    parts = [f"<h1>{title}</h1>", *(f"<p>{escape(note)}</p>" for note in figures["notes"])]
    parts.append(f'<div class="row">{"".join(map(_table, overview(figures)))}</div>')
    for model, tagger, found in zip(
        figures["models"], evaluation.taggers, evaluation.predictions, strict=True
    ):
        sections = [*map(_table, details(model)), _precision_recall(found), _calibration(found)]
        parts += [
            f"<h2>{escape(model['model'])}</h2>",
            f'<div class="row">{"".join(sections)}</div>',
        ]
        parts.append(_mistakes(tagger, found, evaluation.data.stories))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{title}</title><style>{_STYLE}</style>\n" + "\n".join(parts) + "</html>\n"
    )
