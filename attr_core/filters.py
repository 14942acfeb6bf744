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
_HITS_AT_ONCE = 1 << 20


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
    # There are tens of millions of hits, so each array is as narrow as it can be.
    present = np.arange(indices.shape[1]) < lengths[:, None]
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    columns = np.broadcast_to(np.arange(indices.shape[1], dtype=np.int16), present.shape)[present]
    link = _links(owners[rows], owners[indices[present]])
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


def _links(source: Integers, target: Integers) -> Integers:
    """A number for each pair of products, doubled, and one more in the one direction."""
    base, blocks = int(max(source.max(initial=0), target.max(initial=0))) + 1, range(0, len(source), _HITS_AT_ONCE)

    def pairs(start: int) -> Integers:
        one, other = (each[start : start + _HITS_AT_ONCE].astype(np.int64) for each in (source, target))
        numbers: Integers = np.minimum(one, other) * base + np.maximum(one, other)
        return numbers

    known = _distinct(np.concatenate([np.empty(0, np.int64), *(_distinct(pairs(start)) for start in blocks)]))
    links: Integers = (source > target).astype(np.int32 if len(known) < 2**30 else np.int64)
    for start in blocks:
        own, place = np.unique(pairs(start), return_inverse=True)
        links[start : start + _HITS_AT_ONCE] += 2 * np.searchsorted(known, own)[place]
    return links


def _distinct(values: Integers) -> Integers:
    """Sorts `values` where they are."""
    values.sort()
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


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
