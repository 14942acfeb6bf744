"""A look becomes a candidate: its threshold, its merit and its place in the review queue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# How far the threshold lies from the examples' own products towards the catalog's median.
THRESHOLD_SHARE = 0.6
SAME_MEMBERS_JACCARD = 0.6
SAME_NAME_LIKENESS = 0.6
_PRODUCTS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Reach:
    """Which products are a look's `members`, and the `distances` of the `nearest`, in order.

    `contrast` says how much nearer its examples are than the usual product.
    """

    members: NDArray[np.bool_]
    nearest: NDArray[np.int64]
    distances: NDArray[np.float64]
    threshold: float
    contrast: float

    @classmethod
    def of(cls, distances: NDArray[np.float64], threshold: float, contrast: float, fewest: int) -> "Reach":
        """From every product's distance. The nearest are all the members, and at least `fewest`."""
        members = distances <= threshold
        count = min(len(distances), max(fewest, int(members.sum())))
        near = np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])
        nearest = near[distances[near].argsort(kind="stable")[:count]]
        return cls(members, nearest, distances[nearest], threshold, contrast)


def suggest_threshold(own: NDArray[np.floating], catalog: NDArray[np.floating]) -> tuple[float, float]:
    """From the distances of the examples' `own` products and of the catalog: a threshold, and the contrast."""
    near = float(np.median(own))
    contrast = max(float(np.median(catalog)) - near, 0)
    return round(near + THRESHOLD_SHARE * contrast, 6), contrast


def merit_of(contrast: float, novelty: float, clarity: float) -> float:
    """`clarity` is its best term's score. A look that no term fits is put back, not out."""
    return contrast * math.sqrt(novelty) * max(clarity, 1)


def mostly_overlaps(members: NDArray[np.bool_], others: NDArray[np.bool_]) -> bool:
    """Whether these members and those of some row of `others` are more shared than not."""
    shared = others[:, members].sum(1)
    return bool((2 * shared > members.sum() + np.count_nonzero(others, axis=1) - shared).any())


def review_order(merit: NDArray[np.floating], members: NDArray[np.bool_], names: Sequence[str | None]) -> list[int]:
    """Best first, with merit discounted by likeness to those already queued. Repeats are left out."""
    shared = np.zeros((len(members),) * 2, np.float32)
    for start in range(0, members.shape[1], _PRODUCTS_AT_ONCE):
        baskets = members[:, start : start + _PRODUCTS_AT_ONCE].astype(np.float32)
        shared += baskets @ baskets.T
    jaccard = shared / np.maximum(shared.diagonal()[:, None] + shared.diagonal() - shared, 1)
    named = np.array(names, dtype=object)
    alike = np.maximum(jaccard, SAME_NAME_LIKENESS * ((named[:, None] == named) & named.astype(bool)))
    likeness, waiting, queue = np.zeros(len(merit)), np.ones(len(merit), dtype=bool), []
    while waiting.any():
        queue.append(best := int(np.where(waiting, merit * (1 - likeness), -np.inf).argmax()))
        likeness = np.maximum(likeness, alike[best])
        waiting &= jaccard[best] < SAME_MEMBERS_JACCARD
        waiting[best] = False
    return queue
