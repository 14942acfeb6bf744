"""Rows of a table that a user brings as CSV, Parquet or JSON Lines."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.errors import PinstripeError
from pipelines.feeds.delimited import DelimitedFile, column_name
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
            yield place, {column: _text(value) for column, value in record.items()}
    except OSError as error:
        raise PinstripeError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, TypeError, AttributeError, pa.ArrowException) as error:
        raise PinstripeError(f"{path} is not a table of {subject} in {path.suffix} form: {error}") from error
    if place is None:
        raise PinstripeError(f"{path} has no rows")


def _text(value: Any) -> str:
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    )


def _delimited(path: Path, encoding: str, header: Header) -> Iterator[tuple[str, Record]]:
    file = DelimitedFile(path, encoding, header.fits, header.wanted)
    for row in file.rows():
        if row.fault:
            raise PinstripeError(f"{path} line {row.line}: {row.fault}")
        cells = {column: row.first(column) for column in file.columns}
        yield (
            f"line {row.line}",
            {name: cell[1:] if cell.startswith(_GUARDED) else cell for name, cell in cells.items()},
        )


def _parquet(path: Path) -> Iterator[tuple[str, Record]]:
    with path.open("rb") as file, pq.ParquetFile(file) as table:
        names = list(map(column_name, table.schema_arrow.names))
        records = (record for batch in table.iter_batches() for record in batch.rename_columns(names).to_pylist())
        yield from ((f"row {number}", record) for number, record in enumerate(records, 1))


def _json_lines(path: Path) -> Iterator[tuple[str, Record]]:
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return ((f"line {number}", dict(json.loads(line))) for number, line in lines if line.strip())
