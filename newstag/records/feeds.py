"""Saved RSS and Atom, streamed. No entity is expanded, and nothing outside the file is opened."""

import html.entities
import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from newstag.errors import InputError
from newstag.records.blocks import MAX_RECORD_BYTES, Block, gather, to_json

_FEEDS, _STORIES = ("rss", "feed", "RDF"), ("item", "entry")
_NAMES = {
    "encoded": "content",
    "pubDate": "published",
    "guid": "id",
    "creator": "author",
    "category": "categories",
}
# Media RSS has a title, a description and a content of its own: those of the picture.
_PREFIXES = {"{http://search.yahoo.com/mrss": "media_", "{http://www.itunes.com": "itunes_"}
_DEEPEST = 200


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _text(element: Element) -> str:
    return (
        (" " if len(element) and not (element.text or "").strip() else "")
        .join(element.itertext())
        .strip()
    )


def _record(story: Element) -> dict[str, Any]:
    found: dict[str, list[str]] = {}
    for child in story:
        name = _local(child.tag)
        prefix = next((p for space, p in _PREFIXES.items() if child.tag.startswith(space)), "")
        name = prefix + name if prefix else _NAMES.get(name, name)
        if name == "link" and child.get("rel", "alternate") != "alternate":
            name = f"link_{child.get('rel')}"
        named = name in ("author", "source") and (
            child.findtext("{*}name") or child.findtext("{*}title")
        )
        value = named or _text(child) or child.get("href") or child.get("url") or child.get("term")
        if value and child.get("isPermaLink") == "true" and story.find("{*}link") is None:
            found["link"] = [value]
        if value:
            found.setdefault(name, []).append(value)
    return {
        name: each if name == "categories" or len(set(each)) > 1 else each[0]
        for name, each in found.items()
    }


class _Stories(TreeBuilder):
    """Hands over each story as it closes, and keeps none."""

    def __init__(self) -> None:
        super().__init__()
        self.ready: list[tuple[int, bytes]] = []
        self.expat: Any = None
        self.last_end = 0
        self._open: list[tuple[Element, int]] = []
        self._feed_title = ""

    def start(self, tag: Any, attributes: Any) -> Element:
        if len(self._open) > _DEEPEST:
            raise InputError("The XML is nested too deeply.")
        element = super().start(tag, attributes)
        self._open.append((element, self.expat.CurrentLineNumber))
        return element

    def end(self, tag: Any) -> Element:
        element, line = self._open.pop()
        super().end(tag)
        if not self._open and _local(tag) not in _FEEDS:
            said = " ".join(" ".join(element.itertext()).split())[:300]
            raise InputError(f'This is not RSS or Atom, but <{_local(tag)}>: "{said}"')
        in_feed = self._open and _local(self._open[-1][0].tag) in (*_FEEDS, "channel")
        if in_feed and _local(tag) == "title":
            self._feed_title = self._feed_title or _text(element)
        if in_feed and _local(tag) in _STORIES:
            record = _record(element)
            if self._feed_title:
                record.setdefault("source", self._feed_title)
            self.ready.append((line, to_json(record)))
            self.last_end = self.expat.CurrentByteIndex
            del self._open[-1][0][:]
        return element


def read_xml(chunks: Iterable[bytes], size: int, recoded: bool) -> Iterator[Block]:
    """`recoded` says that the bytes are UTF-8 by now, whatever the file declares."""
    stories = _Stories()
    parser = XMLParser(target=stories, encoding="utf-8" if recoded else None)
    stories.expat = parser.parser
    # Feeds use HTML's entities (&nbsp;) without declaring them.
    parser.parser.UseForeignDTD(True)
    parser.entity.update(html.entities.entitydefs)
    read = 0
    try:
        for chunk in chunks:
            chunk = chunk if read else re.sub(rb"\A\s+(?=<\?xml)", b"", chunk)
            parser.feed(chunk)
            read += len(chunk)
            yield from gather(stories.ready, size)
            stories.ready.clear()
            if read - stories.last_end > 2 * MAX_RECORD_BYTES:
                raise InputError(f"A story is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        if read:
            parser.close()
            yield from gather(stories.ready, size)
    except DefusedXmlException:
        raise InputError("The XML declares entities of its own, which newstag refuses.") from None
    except (ValueError, LookupError):
        raise InputError("Name the encoding that this XML declares with --encoding.") from None
    except ParseError as error:
        raise InputError(
            f"The XML is broken or cut short: {error}. Fetch it again, or if it is not in the "
            "encoding that it declares, use --encoding."
        ) from None
