"""What delimited text and spreadsheets share: rows of cells under a header."""

from collections.abc import Iterator
from itertools import zip_longest

import pyarrow as pa

from pipelines.feeds.formats import heading_key
from pipelines.feeds.readers.base import Batch, Reader, Wanted

HEADER_WITHIN_LINES = 50

Block = tuple[list[int], list[list[str]]]


class Grid(Reader):
    def raw_blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def blocks(self) -> Iterator[Block]:
        """The rows under the header, all of its width, with their lines."""
        width, last = len(self.headings), self.headings[-1]
        for lines, rows in self.raw_blocks():
            odd = [at for at, row in enumerate(rows) if len(row) != width or row[-1] == last or not any(row)]
            if skipped := {at for at in odd if not self._mend(lines[at], rows[at])}:
                kept = [at for at in range(len(rows)) if at not in skipped]
                lines, rows = [lines[at] for at in kept], [rows[at] for at in kept]
            if rows:
                yield lines, rows

    def _mend(self, line: int, cells: list[str]) -> bool:
        """Bring a row to the header's width, unless it is no row of data."""
        width = len(self.headings)
        if not any(map(str.strip, cells)) or self._is_header(cells):
            return False
        # A lone cell is a footer or the stump of a row, and would otherwise become a product.
        if len(cells) == 1 or any(map(str.strip, cells[width:])):
            self.faults.append((line, f"the header has {width} cells and this row has {len(cells)}"))
            return False
        cells[width:] = []
        cells += [""] * (width - len(cells))
        return True

    def _is_header(self, cells: list[str]) -> bool:
        """Stops at the first cell that differs: in a file with trailing separators, every row comes here."""
        pairs = zip_longest(*(map(heading_key, filter(None, each)) for each in (cells, self.headings)))
        return all(one == other for one, other in pairs)

    def batches(self, wanted: Wanted, nested_variants: bool) -> Iterator[Batch]:
        places = [place for place, heading in enumerate(self.headings) if wanted(heading)]
        for lines, rows in self.blocks():
            cells = list(zip(*rows, strict=True))
            columns = [pa.array(cells[place], pa.string()) for place in places]
            yield Batch(lines, [self.headings[place] for place in places], columns)
