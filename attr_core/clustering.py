"""From the filtered join to clusters of patches."""

from collections import Counter

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from attr_core.filters import Integers
from attr_core.kmeans import fit_centres, nearest_centre

PATCHES_PER_PART = 100
MAX_PARTS = 1000


def components(indices: Integers, lengths: Integers) -> list[Tensor]:
    """The connected components, of two patches or more, in the graph of patches that are each other's neighbours."""
    columns = indices[np.arange(indices.shape[1]) < lengths[:, None]]
    ends = np.concatenate([[0], lengths.cumsum()])
    hits = sparse.csr_array((np.ones(len(columns), dtype=bool), columns, ends), shape=(len(lengths),) * 2)
    labels = torch.from_numpy(connected_components(hits.multiply(hits.T), directed=False)[1])
    linked = (labels.bincount()[labels] > 1).nonzero()[:, 0]
    return _grouped(linked, labels[linked])


def _grouped(members: Tensor, labels: Tensor) -> list[Tensor]:
    if not len(members):
        return []
    return list(members[labels.argsort(stable=True)].split(labels.unique(return_counts=True)[1].tolist()))


def clusters_within(
    groups: list[Tensor],
    points: Tensor,
    owners: Tensor,
    min_products: int,
    max_products: int,
    split: bool,
    device: torch.device,
) -> tuple[list[Tensor], Counter[str]]:
    """The groups that span from `min_products` up to `max_products`, and how many others were dropped.

    One component often swallows most of a catalog. The paper discards it; with `split`, k-means cuts it into parts.
    """
    kept, dropped, waiting = [], Counter[str](), list(groups)
    while waiting:
        group = waiting.pop()
        products = len(owners[group].unique())
        if products < min_products:
            dropped["small_cluster"] += 1
        elif products < max_products:
            kept.append(group)
        elif not split:
            dropped["large_cluster"] += 1
        else:
            count = min(max(2, len(group) // PATCHES_PER_PART), MAX_PARTS)
            vectors = points[group]
            parts = _grouped(group, nearest_centre(vectors, fit_centres(vectors, count, 15, device)).cpu())
            if len(parts) > 1:
                waiting += parts
            else:
                dropped["large_cluster"] += 1
    return kept, dropped
