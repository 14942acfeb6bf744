"""Rows of a delimited text file, by column name."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipelines.errors import PinstripeError

SEPARATORS = ",\t;|"
HEADER_WITHIN_LINES = 50
MAX_CELL_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Row:
    """`cells` lists each column's values, as a feed may repeat a column. A row with a `fault` has none."""

    line: int
    cells: dict[str, list[str]]
    fault: str | None = None

    def first(self, *columns: str) -> str:
        return next((self.cells[column][0] for column in columns if column in self.cells), "")


def column_name(heading: str) -> str:
    """`Image Link` and `g:image_link` both mean `image_link`."""
    return re.sub(r"[\s-]+", "_", heading.replace("\ufeff", "").strip().lower().removeprefix("g:"))


class _Lines:
    """Numbered lines, of which those of a misquoted row can be read again."""

    def __init__(self, lines: Iterator[tuple[int, str]]) -> None:
        self._fresh = lines
        self._again: deque[tuple[int, str]] = deque()
        self.taken: list[tuple[int, str]] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._fresh))
        return self.taken[-1][1]

    def return_all_but_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))


class DelimitedFile:
    """Finds the header, under any notes above it, as the first line whose columns satisfy `is_header`."""

    def __init__(self, path: Path, encoding: str, is_header: Callable[[list[str]], bool], wanted: str) -> None:
        self.path = path
        self._encoding = encoding
        for number, line in islice(self._lines(), HEADER_WITHIN_LINES):
            for separator in SEPARATORS:
                cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
                if is_header(columns := [column_name(cell) for cell in cells]):
                    self.separator, self.columns, self._header_line = separator, columns, number
                    return
        raise PinstripeError(f"{path} has no header row with {wanted}")

    def _lines(self) -> Iterator[tuple[int, str]]:
        try:
            with self.path.open(encoding=self._encoding, newline="") as file:
                yield from ((number, line.lstrip("\ufeff")) for number, line in enumerate(file, 1))
        except OSError as error:
            raise PinstripeError(f"cannot read {self.path}: {error.strerror}") from error
        except UnicodeError as error:
            raise PinstripeError(
                f'{self.path} is not {self._encoding} text: for a CSV, set parse.encoding, as "cp1252" or "utf-16"'
            ) from error

    def rows(self) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        lines = _Lines(islice(self._lines(), self._header_line, None))
        reader = csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=True)
        while True:
            lines.taken.clear()
            try:
                cells = [cell.strip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                # An unclosed quote has swallowed the rows after it.
                lines.return_all_but_first()
                yield Row(lines.taken[0][0], {}, f"its quotes are not valid CSV: {error}")
                continue
            if any(cells) and not all(column_name(a) == b for a, b in zip(cells, self.columns, strict=False)):
                yield self._row(lines.taken[0][0], cells)

    def _row(self, line: int, cells: list[str]) -> Row:
        # A lone cell is a footer or the stump of a row, and would otherwise become a product.
        if len(cells) == 1 or any(cells[len(self.columns) :]):
            return Row(line, {}, f"the header has {len(self.columns)} cells and this row has {len(cells)}")
        named: dict[str, list[str]] = {}
        for column, cell in zip(self.columns, cells, strict=False):
            if cell:
                named.setdefault(column, []).append(cell)
        return Row(line, named)
