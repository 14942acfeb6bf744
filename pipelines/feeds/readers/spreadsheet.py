"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from pipelines.feeds.readers.base import ROWS_AT_ONCE, IsHeader, NoHeaderError
from pipelines.feeds.readers.grid import HEADER_WITHIN_LINES, Block, Grid
from pipelines.feeds.readers.nested import as_text


class Spreadsheet(Grid):
    """The first sheet that has a header."""

    def __init__(self, path: Path, is_header: IsHeader) -> None:
        self._path = path
        tried: list[list[str]] = [[]]
        for number, sheet in enumerate(self._sheets()):
            for line, cells in islice(_rows(sheet), HEADER_WITHIN_LINES):
                tried.append(cells)
                if is_header(cells):
                    self._sheet, self._header_line = number, line
                    super().__init__("xlsx", cells)
                    return
        raise NoHeaderError(max(tried, key=len))

    def _sheets(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            # It warns of every style and extension that it does not know.
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield from book.worksheets

    def raw_blocks(self) -> Iterator[Block]:
        for sheet in islice(self._sheets(), self._sheet, self._sheet + 1):
            rows = islice(_rows(sheet), self._header_line, None)
            while some := list(islice(rows, ROWS_AT_ONCE)):
                yield [line for line, _ in some], [cells for _, cells in some]


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Many programs write the wrong size.
    sheet.reset_dimensions()
    return enumerate((list(map(_shown, row)) for row in sheet.iter_rows()), 1)


def _shown(cell: Any) -> str:
    """A number keeps the zeros that its format shows, as an id such as 0017 or 90.750 needs."""
    if isinstance(cell.value, int | float) and (digits := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format)):
        shown = f"{cell.value:0{len(digits[0])}.{len(digits[2] or '')}f}"
        if float(shown) == cell.value:
            return shown
    return as_text(cell.value)
