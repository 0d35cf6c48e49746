"""What a person sees. Standard error stays empty in a clean run, unless it is a terminal."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from newstag.progress import Progress

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FIGURE = re.compile(r"[\d.,%-]*")


def plain(text: str) -> str:
    """A user's text cannot move the cursor or start a new line."""
    return _CONTROL.sub(" ", text)


def complain(message: str) -> None:
    print(f"newstag: {plain(message)}", file=sys.stderr)


def console(**options: Any) -> Any:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, **options)


def draw_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], note: str = ""
) -> str:
    """As plain text, as wide as the terminal."""
    from rich import box
    from rich.table import Table

    rows = [list(map(plain, row)) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        figures = at and all(_FIGURE.fullmatch(row[at]) for row in rows)
        table.add_column(plain(heading), justify="right" if figures else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    screen = console(color_system=None)
    with screen.capture() as captured:
        screen.print(*filter(None, [plain(title), table, plain(note)]))
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


class TerminalProgress(Progress):
    def __init__(self, shown: bool = True) -> None:
        self._shown = shown and sys.stderr.isatty()

    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        if not self._shown:
            yield lambda amount: None
            return
        from rich import progress as bars

        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(24),
            bars.TaskProgressColumn(text_format_no_percentage="{task.fields[count]}"),
            bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
        )
        with bars.Progress(
            *columns,
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        ) as bar:
            task = bar.add_task(plain(title), total=total, count="")
            yield lambda n: bar.update(task, advance=n, count=f"{bar.tasks[0].completed + n:,.0f}")

    def note(self, message: str) -> None:
        if self._shown:
            print(plain(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        complain(message)
