"""What a feed may not exceed. All are far above real feeds."""

from pipelines.errors import PinstripeError

CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 20_000_000
NESTING = 64
FILE_BYTES = 20_000_000_000
JSON_BYTES = 1_000_000_000
# An archive that unpacks to more than both of these is no feed.
UNPACKED_BYTES, UNPACKED_TIMES = 200_000_000, 300


def exceeded(place: object, what: str, limit: int) -> PinstripeError:
    return PinstripeError(f"{place} is over the limit of {limit:,} {what}")


def most_unpacked(packed: int) -> int:
    return min(FILE_BYTES, max(UNPACKED_BYTES, UNPACKED_TIMES * packed))
