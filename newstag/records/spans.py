"""Where the members of a JSON text lie, so that they can be cut out without being rewritten."""

import json
import re
from collections.abc import Iterator
from typing import Any


def any_integer(digits: str) -> int | float:
    """`int` refuses thousands of digits. Output keeps them as written, so a float will do."""
    return int(digits) if len(digits) < 1000 else float(digits)


_decode = json.JSONDecoder(parse_int=any_integer).raw_decode
_SPACE = re.compile(r"[ \t\r\n]*")


def skip_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space
    return space.end()


class Cursor:
    """Walks one JSON text. A caller of `items` or `keys` consumes each value before the next."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, skip_space(text, 0)

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def value(self) -> tuple[Any, str]:
        """The next value, parsed and as written."""
        start = self.at
        value, end = _decode(self.text, start)
        self.at = skip_space(self.text, end)
        return value, self.text[start:end]

    def items(self, brackets: str = "[]") -> Iterator[int]:
        """Stops at the start of each item."""
        self._expect(brackets[0])
        if self.peek() != brackets[1]:
            yield self.at
            while self.peek() != brackets[1]:
                self._expect(",")
                yield self.at
        self._expect(brackets[1])

    def keys(self) -> Iterator[tuple[str, int]]:
        """Each key and where it starts. Stops at the start of its value."""
        for start in self.items("{}"):
            if self.peek() != '"':
                self._expect('"')
            key, _ = self.value()
            self._expect(":")
            yield key, start

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise json.JSONDecodeError(f"Expecting '{mark}'", self.text, self.at)
        self.at = skip_space(self.text, self.at + 1)


def members(source: bytes) -> dict[str, str]:
    """An object's values as they are written."""
    cursor = Cursor(source.decode())
    return {key: cursor.value()[1] for key, _ in cursor.keys()}  # noqa: SIM118


def without_key(source: bytes, unwanted: str) -> bytes:
    cursor = Cursor(source.decode())
    kept, end = [], 1
    for key, _ in cursor.keys():  # noqa: SIM118
        cursor.value()
        if key != unwanted:
            kept.append(cursor.text[end : cursor.at])
        end = cursor.at + 1
    return ("{" + ",".join(kept) + "}").encode()
