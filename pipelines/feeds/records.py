"""Rows of a table that a user brings as CSV, Parquet or JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipelines.errors import PinstripeError
from pipelines.feeds.readers.base import NoHeaderError
from pipelines.feeds.readers.delimited import Delimited
from pipelines.feeds.readers.nested import as_text, parquet_records
from pipelines.tables import FORMULA_STARTS

Record = Mapping[str, Any]
Reader = Callable[[Path], Iterator[tuple[str, Record]]]

# `export` guards such text against spreadsheets.
_GUARDED = tuple(f"'{start}" for start in FORMULA_STARTS)


@dataclass(frozen=True)
class Header:
    """How to tell a CSV's header from the notes above it, and what to say if none fits."""

    fits: Callable[[list[str]], bool]
    wanted: str


def read_records(
    path: Path, encoding: str, subject: str, header: Header, readers: Mapping[str, Reader] | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place in the file, and its cells as text. `readers` adds formats, by suffix."""
    read = {".parquet": _parquet, ".jsonl": _json_lines, **(readers or {})}.get(path.suffix.lower())
    place = None
    try:
        for place, record in read(path) if read else _delimited(path, encoding, header):
            yield place, {column: as_text(value).strip() for column, value in record.items()}
    except OSError as error:
        raise PinstripeError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, TypeError, AttributeError, pa.ArrowException) as error:
        raise PinstripeError(f"{path} is not a table of {subject} in {path.suffix} form: {error}") from error
    if place is None:
        raise PinstripeError(f"{path} has no rows")


def column_name(heading: str) -> str:
    """`Product ID` means `product_id`."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _delimited(path: Path, encoding: str, header: Header) -> Iterator[tuple[str, Record]]:
    try:
        file = Delimited(path, str(path), encoding, lambda headings: header.fits(list(map(column_name, headings))))
    except NoHeaderError:
        raise PinstripeError(f"{path} has no header row with {header.wanted}") from None
    names = list(map(column_name, file.headings))
    for lines, rows in file.blocks():
        for line, row in zip(lines, rows, strict=True):
            cells = (cell[1:] if cell.startswith(_GUARDED) else cell for cell in row)
            yield f"line {line}", dict(zip(names, cells, strict=True))
    for line, fault in sorted(file.faults):
        raise PinstripeError(f"{path} line {line}: {fault}")


def _parquet(path: Path) -> Iterator[tuple[str, Record]]:
    for number, record in parquet_records(path):
        yield f"row {number}", {column_name(name): value for name, value in record.items()}


def _json_lines(path: Path) -> Iterator[tuple[str, Record]]:
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return ((f"line {number}", dict(json.loads(line))) for number, line in lines if line.strip())
