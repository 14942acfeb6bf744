"""XML, a record at a time. No entity but XML's own five is ever expanded."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO
from xml.parsers import expat

from pipelines.errors import PinstripeError
from pipelines.feeds import limits
from pipelines.feeds.readers.base import BETWEEN, Reader, open_text
from pipelines.feeds.readers.nested import Records

RECORD_ELEMENTS = ("item", "entry", "shopitem", "product", "offer", "prod")
_BLOCK_CHARACTERS = 1 << 20
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\ufeff]")
_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?\]\]>)|&(?:#(\d{1,7}|x[\da-fA-F]{1,6});|(?!(?:amp|lt|gt|quot|apos);))", re.DOTALL
)


def _mended(match: re.Match[str]) -> str:
    if not match[2]:
        return match[1] or "&amp;"
    code = int(match[2][1:], 16) if match[2][0] == "x" else int(match[2])
    is_character = code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF and not _CONTROL.match(chr(code))
    return match[0] if is_character else ""


def _blocks(file: TextIO, name: str) -> Iterator[str]:
    """The text without control characters and bare ampersands, never cut inside a reference or a CDATA section."""
    rest, is_first = "", True
    while more := file.read(_BLOCK_CHARACTERS):
        text = rest + _CONTROL.sub("", more)
        text, is_first = text.lstrip() if is_first else text, False
        cut, opened = text.rfind(">") + 1, text.rfind("<![CDATA[")
        cut = opened if opened > text.rfind("]]>") else cut
        text, rest = text[:cut], text[cut:]
        if len(rest) > limits.CELL_CHARACTERS:
            raise limits.exceeded(f"an element of {name}", "characters", limits.CELL_CHARACTERS)
        yield _AMPERSAND.sub(_mended, text) if "&" in text else text
    yield rest


class _Collector:
    """Each record as its text by path. An element's text includes that of the elements in it."""

    def __init__(self, name: str, elements: tuple[str, ...]) -> None:
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.done: list[tuple[int, dict[str, str]]] = []
        self._name, self._elements, self._depth, self._line = name, elements, 0, 0
        self._record: dict[str, str] = {}
        self._open: list[tuple[str, int]] = []
        self._texts: list[str] = []
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._texts.append

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise limits.exceeded(self._name, "levels of nesting", limits.NESTING)
        name = tag.rpartition(":")[2]
        if self._open:
            path = self._open[-1][0] + name + "."
        elif name.lower() in self._elements:
            path, self._record, self._line = "", {}, self.parser.CurrentLineNumber
            self._texts.clear()
        else:
            return
        self._open.append((path, len(self._texts)))
        for key, value in attributes.items():
            self._add(path + key, value, False)

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if not self._open:
            self._texts.clear()
        elif (opened := self._open.pop())[0]:
            # An Atom entry has an id and a title of its own, and Google's come first.
            self._add(opened[0][:-1], "".join(self._texts[opened[1] :]).strip(), ":" in tag)
        else:
            self.done.append((self._line, self._record))

    def _add(self, path: str, text: str, overrules: bool) -> None:
        if earlier := self._record.get(path):
            first = overrules and path in ("id", "title", "description")
            text = f"{text}{BETWEEN}{earlier}" if first and text else f"{earlier}{BETWEEN}{text}"
        self._record[path] = text


def xml_records(path: Path, name: str, encoding: str, element: str | None, reader: Reader) -> Records:
    collector, found = _Collector(name, (element.lower(),) if element else RECORD_ELEMENTS), False
    with open_text(path, name, encoding) as file:
        for block in _blocks(file, name):
            try:
                collector.parser.Parse(block)
            except expat.ExpatError as error:
                raise PinstripeError(f"{name} is not valid XML: {error}") from None
            found = found or bool(collector.done)
            yield from collector.done
            collector.done.clear()
    try:
        collector.parser.Parse("", True)
    except expat.ExpatError as error:
        reader.cut_at = error.lineno
    yield from collector.done
    if not found and not collector.done:
        raise PinstripeError(f"{name} holds no product: if it has some, name their element in parse.records")
