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


@dataclass(frozen=True)
class Reach:
    """Each product's distance to a look. `contrast` says how much nearer its examples are than the usual product."""

    distances: NDArray[np.float64]
    threshold: float
    contrast: float

    @property
    def members(self) -> NDArray[np.bool_]:
        return self.distances <= self.threshold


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
    baskets = members.astype(np.float32)
    shared = baskets @ baskets.T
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
