"""CSV, TSV and their kin."""

import csv
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TextIO

from pipelines.feeds import limits
from pipelines.feeds.readers.base import IsHeader, NoHeaderError, open_text
from pipelines.feeds.readers.grid import HEADER_WITHIN_LINES, Block, Grid

SEPARATORS = ",\t;|"
_BLOCK_CHARACTERS = 2_000_000


class Delimited(Grid):
    """The header is the first line, under any notes, that `is_header` accepts with some separator."""

    def __init__(self, path: Path, name: str, encoding: str, is_header: IsHeader) -> None:
        self._path, self._name, self._encoding = path, name, encoding
        csv.field_size_limit(limits.CELL_CHARACTERS)
        tried: list[list[str]] = [[]]
        with open_text(path, name, encoding) as file:
            for number, line in enumerate(islice(self._lines(file), HEADER_WITHIN_LINES), 1):
                for separator in SEPARATORS:
                    text = line[:100_000].replace("\ufeff", "")
                    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                    tried.append([cell.strip() for cell in cells])
                    if is_header(tried[-1]):
                        self._header_line, self._separator = number, separator
                        super().__init__("tsv" if separator == "\t" else "csv", tried[-1])
                        return
        raise NoHeaderError(max(tried, key=len))

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(limits.LINE_CHARACTERS):
            if len(line) == limits.LINE_CHARACTERS:
                raise limits.exceeded(f"a line of {self._name}", "characters", limits.LINE_CHARACTERS)
            yield line

    def raw_blocks(self) -> Iterator[Block]:
        lines: list[str] = []
        first, widths = self._header_line + 1, {len(self.headings)}
        with open_text(self._path, self._name, self._encoding) as file:
            for _ in range(self._header_line):
                file.readline()
            while True:
                more = self._some_lines(file)
                lines += more
                # The last line waits for the end of the file, where it may prove to be cut short.
                numbers, rows, used = self._parse(lines[:-1] if more else lines, first, is_end=not more)
                widths.update(map(len, rows if more else rows[:-1]))
                # Some programs leave out every row's empty last cells.
                is_short = rows and len(rows[-1]) < min(widths - {0})
                if not more and is_short and lines[-1][-1] not in "\r\n":
                    self.cut_at = numbers[-1]
                yield numbers, rows
                if not more:
                    return
                lines, first = lines[used:], first + used

    def _some_lines(self, file: TextIO) -> list[str]:
        text = file.read(_BLOCK_CHARACTERS) + next(self._lines(file), "")
        return StringIO(text.replace("\ufeff", ""), newline="").readlines()

    def _parse(self, lines: list[str], first: int, is_end: bool) -> tuple[list[int], list[list[str]], int]:
        """Each row's line, the rows, and how many lines they took: a quoted cell may go on in the next block."""
        numbers: list[int] = []
        rows: list[list[str]] = []
        used = 0
        while used < len(lines):
            start, rest = used, map(lines.__getitem__, range(used, len(lines)))
            reader = csv.reader(rest, delimiter=self._separator, strict=True, skipinitialspace=True)
            try:
                for row in reader:
                    numbers.append(first + used)
                    rows.append(row)
                    used = start + reader.line_num
            except csv.Error as error:
                if "end of data" in str(error) and not is_end:
                    break
                if "field limit" in str(error) and len(lines[used]) > limits.CELL_CHARACTERS:
                    place = f"a cell in line {first + used} of {self._name}"
                    raise limits.exceeded(place, "characters", limits.CELL_CHARACTERS) from None
                # Google's TSV has no quoting, so a title may well start with a quote.
                if self.kind == "tsv" and len(cells := lines[used].rstrip("\r\n").split("\t")) == len(self.headings):
                    numbers.append(first + used)
                    rows.append(cells)
                else:
                    self.faults.append((first + used, f"its quotes are not valid CSV: {error}"))
                    self.cut_at = first + used if "end of data" in str(error) else self.cut_at
                # The quote has swallowed the lines after it, which are read again.
                used += 1
        return numbers, rows, used
