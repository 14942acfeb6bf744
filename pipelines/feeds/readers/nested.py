"""Files of records whose values may be nested: JSON, JSON Lines and Parquet. A heading is a path of keys."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.errors import PinstripeError
from pipelines.feeds import limits
from pipelines.feeds.formats import heading_key
from pipelines.feeds.readers.base import BETWEEN, ROWS_AT_ONCE, Batch, Reader, Wanted, open_text

SAMPLED = 2000
_LISTS = ("products", "items", "data", "results", "records", "entries", "offers", "product")
# Numbers stay as they were written, as ids need.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode

Record = dict[str, Any]
Records = Iterator[tuple[int, Record]]


class Nested(Reader):
    """Its `headings` are those of the first records. Later ones may add to them."""

    def __init__(self, kind: str, name: str, records: Callable[[Reader], Records]) -> None:
        super().__init__(kind, [])
        self._name, rest = name, records(self)
        sample = list(islice(rest, SAMPLED))
        self._records = chain(sample, rest)
        self.headings = list(dict.fromkeys(path for _, record in sample for path, _ in self._leaves(record)))

    def _leaves(self, value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
        if depth > limits.NESTING:
            raise limits.exceeded(self._name, "levels of nesting", limits.NESTING)
        if isinstance(value, dict):
            for key, inner in value.items():
                if isinstance(inner, str):
                    yield f"{path}.{key}" if path else key, inner
                else:
                    yield from self._leaves(inner, f"{path}.{key}" if path else key, depth + 1)
        elif isinstance(value, list):
            for inner in value:
                yield from self._leaves(inner, path, depth + 1)
        else:
            yield path, value

    def batches(self, wanted: Wanted, nested_variants: bool) -> Iterator[Batch]:
        records, wanted = self._records, cache(wanted)
        rows = ((line, row) for line, record in records for row in _variants(record)) if nested_variants else records
        while True:
            lines: list[int] = []
            cells: dict[str, dict[int, str]] = defaultdict(dict)
            for at, (line, record) in enumerate(islice(rows, ROWS_AT_ONCE)):
                lines.append(line)
                for path, value in self._leaves(record):
                    if wanted(path) and (text := value if isinstance(value, str) else as_text(value)):
                        column = cells[path]
                        column[at] = f"{column[at]}{BETWEEN}{text}" if at in column else text
                        if len(column[at]) > limits.CELL_CHARACTERS:
                            raise limits.exceeded(
                                f"{path} at {line} of {self._name}", "characters", limits.CELL_CHARACTERS
                            )
            if not lines:
                return
            yield Batch(lines, list(cells), [_column(each, len(lines)) for each in cells.values()], repeats=True)


def _column(cells: dict[int, str], length: int) -> pa.Array:
    # JSON can hold half of a surrogate pair, as when a title was cut inside an emoji.
    return pa.array([cells.get(at, "").encode(errors="ignore") for at in range(length)], pa.string())


def as_text(value: Any) -> str:
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _variants(product: Record) -> Iterator[Record]:
    """A row for each of a Shopify product's variants, with the photo that its `image_id` names."""
    images = {each.get("id"): each for each in product.get("images") or [] if isinstance(each, dict)}
    variants: list[Record] = product.get("variants") or [{}]
    for number, variant in enumerate(variants):
        own = {"featured_image": images.get(variant["image_id"])} if variant.get("image_id") else {}
        yield ({"id": product.get("id")} if number else product) | {"variants": variant | own}


def parquet_records(path: Path) -> Records:
    with path.open("rb") as file, pq.ParquetFile(file) as table:
        yield from enumerate((record for batch in table.iter_batches(1024) for record in batch.to_pylist()), 1)


def json_lines(path: Path, name: str, encoding: str, reader: Reader) -> Records:
    with open_text(path, name, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARACTERS), ""), 1):
            if len(line) == limits.LINE_CHARACTERS:
                raise limits.exceeded(f"line {number} of {name}", "characters", limits.LINE_CHARACTERS)
            if text := line.strip("\ufeff \t\r\n"):
                try:
                    yield number, dict(_decode(text))
                except (ValueError, TypeError) as error:
                    reader.faults.append((number, f"it is not a JSON object: {error}"))
                    reader.cut_at = reader.cut_at if line.endswith("\n") else number


def is_json_lines(head: str, within: str | None) -> bool:
    """Whether the first line is a record in itself, and not a whole file that holds a list of them."""
    first, _, rest = head.partition("\n")
    try:
        record = _decode(first)
    except ValueError:
        return False
    return isinstance(record, dict) and (bool(rest.strip()) or not (within or _list_in(record)))


def json_records(path: Path, name: str, encoding: str, within: str | None) -> Records:
    if path.stat().st_size > limits.JSON_BYTES:
        raise limits.exceeded(name, "bytes of JSON: write it as JSON Lines", limits.JSON_BYTES)
    with open_text(path, name, encoding) as file:
        text = file.read().lstrip("\ufeff")
    try:
        found = _decode(text)
    except json.JSONDecodeError as error:
        raise PinstripeError(f"{name} is cut off, or is not valid JSON: {error}") from None
    for key in heading_key(within).split(".") if within else []:
        found = {heading_key(own): inner for own, inner in found.items()}.get(key) if isinstance(found, dict) else None
    if not (records := _list_in(found)):
        raise PinstripeError(f"{name} holds no list of products: if it has one, give its path in parse.records")
    yield from enumerate((each if isinstance(each, dict) else {} for each in records), 1)


def _list_in(value: Any) -> list[Any]:
    if isinstance(value, dict):
        if isinstance(single := value.get("product"), dict):
            return [single]
        return next(filter(None, (_list_in(value.get(key)) for key in _LISTS)), [])
    return value if isinstance(value, list) else []
