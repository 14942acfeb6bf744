"""The paper's attribute distance: for each example patch the nearest patch of the photo, averaged over the examples."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attr_core.space import distance

_PRODUCTS_AT_ONCE = 1 << 22


def patch_table(starts: Tensor, counts: Tensor) -> Tensor:
    """Each crop's rows in the points, as (crops, most patches). Short ones repeat their last patch."""
    return starts[:, None] + torch.minimum(torch.arange(int(counts.max())), counts[:, None] - 1)


def attribute_distances(points: Tensor, table: Tensor, examples: Tensor, sizes: Tensor) -> Tensor:
    """(crops, candidates), for `examples` listed candidate by candidate, `sizes` of each. Runs on their device."""
    sizes = sizes.to(examples.device)
    averaging = torch.eye(len(sizes), device=examples.device).div(sizes).repeat_interleave(sizes, dim=0)
    blocks = table.split(max(1, _PRODUCTS_AT_ONCE // (table.shape[1] * len(examples))))
    return torch.cat([distance((points[rows].to(examples) @ examples.T).amax(1)) @ averaging for rows in blocks]).cpu()


def coverage(points: Tensor, starts: Tensor, counts: Tensor, examples: Tensor, threshold: float) -> Tensor:
    """For each crop, the share of its patches that lie within the threshold of some example."""
    shares = []
    for some_starts, some_counts in zip(starts.split(1024), counts.split(1024), strict=True):
        table = patch_table(some_starts, some_counts)
        near = distance((points[table].to(examples) @ examples.T).amax(2)).cpu() <= threshold
        shares.append((near & (torch.arange(table.shape[1]) < some_counts[:, None])).sum(1) / some_counts)
    return torch.cat(shares)


def nearest_crops(distances: NDArray[np.floating], products: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each product, the index of its nearest crop. `products` rises from 0 without gaps."""
    starts = np.flatnonzero(np.diff(products, prepend=-1))
    nearest = np.flatnonzero(distances == np.minimum.reduceat(distances, starts)[products])
    return nearest[np.searchsorted(nearest, starts)]
