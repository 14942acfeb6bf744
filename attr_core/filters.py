"""The paper's noise filters over the join's rows.

A row is one patch's neighbours in order of distance. Each filter says how many of each row's hits may stay.
Thresholds are shares of the catalog's median distance, so they mean the same in any space and at any size.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Distances = NDArray[np.floating]
Integers = NDArray[np.integer]

NEAR_DUPLICATE_HITS = 10


@dataclass(frozen=True)
class FilterThresholds:
    near_duplicate: float
    large_set: float
    derivative: float


def _too_close(column: Distances, share: float) -> NDArray[np.bool_]:
    finite = column[np.isfinite(column)].astype(np.float32)
    return column < share * (np.median(finite) if len(finite) else 0)


def near_duplicate(distances: Distances, share: float) -> Integers:
    """Drops a row whose first ten hits are all but identical: a logo, a label or a plain backdrop."""
    hits = distances.shape[1]
    return np.where(_too_close(distances[:, min(NEAR_DUPLICATE_HITS, hits) - 1], share), 0, hits)


def large_set(distances: Distances, share: float) -> Integers:
    """Drops a row whose last hit is still close: the patch is too common to tell products apart."""
    return np.where(_too_close(distances[:, -1], share), 0, distances.shape[1])


def derivative(distances: Distances, ratio: float) -> Integers:
    """Cuts a row where the distance jumps."""
    with np.errstate(invalid="ignore"):
        return 1 + _leading(~(distances[:, 1:] * ratio > distances[:, :-1]))


def symmetry(indices: Integers, lengths: Integers, owners: Integers) -> Integers:
    """Cuts a row at the first hit whose product does not point back at the row's, until nothing changes."""
    rows, columns = np.nonzero(np.arange(indices.shape[1]) < lengths[:, None])
    source, target = owners[rows].astype(np.int64), owners[indices[rows, columns]].astype(np.int64)
    base = int(owners.max()) + 1
    # Both directions between two products share a pair number.
    _, pair = np.unique(np.minimum(source, target) * base + np.maximum(source, target), return_inverse=True)
    link = 2 * pair + (source > target)
    lengths = lengths.copy()
    while len(link):
        exists = np.zeros(int(link.max()) + 2, dtype=bool)
        exists[link] = True
        one_way = ~exists[link ^ 1]
        if not one_way.any():
            break
        np.minimum.at(lengths, rows[one_way], columns[one_way])
        stays = columns < lengths[rows]
        rows, columns, link = rows[stays], columns[stays], link[stays]
    return lengths


def _leading(good: NDArray[np.bool_]) -> Integers:
    lengths: Integers = np.where(good.all(1), good.shape[1], good.argmin(1))
    return lengths


def filter_rows(
    indices: Integers, distances: Distances, owners: Integers, thresholds: FilterThresholds
) -> tuple[Integers, dict[str, int]]:
    """How many hits each row keeps, and how many hits each filter dropped."""
    lengths = _leading(np.isfinite(distances))
    dropped = {}
    steps: dict[str, Callable[[], Integers]] = {
        "near_duplicate": lambda: near_duplicate(distances, thresholds.near_duplicate),
        "large_set": lambda: large_set(distances, thresholds.large_set),
        "derivative": lambda: derivative(distances, thresholds.derivative),
        "symmetry": lambda: symmetry(indices, lengths, owners),
    }
    for reason, allowed in steps.items():
        shorter = np.minimum(lengths, allowed())
        dropped[f"{reason}_hits"], lengths = int((lengths - shorter).sum()), shorter
    return lengths, dropped
