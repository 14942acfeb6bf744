"""How well one product was decided. Needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Marks:
    """The measures of the ranking are None if no photo shows the product."""

    photos: int
    right: bool
    precision_at_1: float | None = None
    recall_at_1: float | None = None
    average_precision: float | None = None
