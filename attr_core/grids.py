"""Where the patches of a crop lie."""

from collections.abc import Sequence

# As (rows, columns): the whole crop, then the paper's 3 × 4 and 6 × 8 grids.
GRIDS = ((1, 1), (4, 3), (8, 6))
# Every grid divides this one, so a patch is a whole number of the backbone's tokens.
TOKEN_GRID = (16, 12)

PATCH_BOXES = tuple(
    (column / columns, row / rows, (column + 1) / columns, (row + 1) / rows)
    for rows, columns in GRIDS
    for row in range(rows)
    for column in range(columns)
)


def patch_in_photo(crop: Sequence[float], patch: int) -> list[float]:
    """A patch's box as fractions of the photo that the crop was cut from."""
    return [crop[i % 2] + edge * (crop[2 + i % 2] - crop[i % 2]) for i, edge in enumerate(PATCH_BOXES[patch])]
