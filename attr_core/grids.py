"""Where the patches of a crop lie, and how they are matched. Needs no torch."""

from collections.abc import Sequence
from typing import Literal

# As (columns, rows). These are the paper's.
Grids = Sequence[Sequence[int]]
PAPER_GRIDS = ((3, 4), (6, 8))

# attr_core.ranking defines them.
Distance = Literal["pooled", "paper"]


def patch_boxes(grids: Grids) -> list[tuple[float, ...]]:
    """The whole crop, and then each grid's cells row by row, as fractions of the crop."""
    return [
        (column / columns, row / rows, (column + 1) / columns, (row + 1) / rows)
        for columns, rows in ((1, 1), *grids)
        for row in range(rows)
        for column in range(columns)
    ]


def patch_in_photo(crop: Sequence[float], patch: Sequence[float]) -> list[float]:
    """A patch's box as fractions of the photo that the crop was cut from."""
    return [crop[i % 2] + edge * (crop[2 + i % 2] - crop[i % 2]) for i, edge in enumerate(patch)]
