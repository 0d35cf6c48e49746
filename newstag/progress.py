"""What long work tells its caller. This one says nothing; the command line shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with each amount of work done."""
        yield lambda amount: None

    def note(self, message: str) -> None:
        """For a person who is watching."""

    def warn(self, message: str) -> None:
        """For a person who reads the log afterwards too."""
