"""Products that shoppers often take together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from scipy import sparse

COMPANIONS = 10
ANCHORS_PER_SET = 4
SETS_PER_ANCHOR = 3


@dataclass(frozen=True)
class ItemSet:
    items: tuple[int, ...]
    count: int


def frequent_itemsets(baskets: sparse.csr_array, min_count: int, max_size: int, most: int) -> list[ItemSet]:
    """Closed sets of two items or more in a (baskets, items) matrix of ones, those with most pairs sold first.

    mlxtend makes its input dense, so it sees one item's baskets and commonest companions at a time.
    """
    by_item, together = baskets.tocsc(), (baskets.T @ baskets).tocsr()
    together.setdiag(0)
    strongest = together.max(axis=1).toarray().ravel()
    anchors = np.argsort(-strongest, kind="stable")[: min(ANCHORS_PER_SET * most, (strongest >= min_count).sum())]
    found = set()
    for anchor in anchors.tolist():
        counts = together[[anchor]]
        best = np.lexsort((counts.indices, -counts.data))[: min(COMPANIONS, (counts.data >= min_count).sum())]
        companions = counts.indices[best]
        held = pd.DataFrame(baskets[by_item[:, [anchor]].indices][:, companions].toarray().astype(bool))
        mined = fpgrowth(held, min_support=(min_count - 0.5) / len(held), max_len=max_size - 1)
        sets = [
            ItemSet(tuple(sorted([anchor, *companions[list(columns)].tolist()])), round(support * len(held)))
            for support, columns in zip(mined["support"], mined["itemsets"], strict=True)
        ]
        found.update(_closed(sets))
    return sorted(found, key=_weight)[:most]


def _weight(each: ItemSet) -> tuple[int, tuple[int, ...]]:
    return -each.count * (len(each.items) - 1), each.items


def _closed(sets: list[ItemSet]) -> list[ItemSet]:
    """The weightiest few, but for any that a larger one holds with the same count."""
    kept: list[ItemSet] = []
    for each in sorted(sets, key=_weight):
        if not any(each.count == other.count and set(each.items) < set(other.items) for other in kept):
            kept.append(each)
        if len(kept) == SETS_PER_ANCHOR:
            break
    return kept
