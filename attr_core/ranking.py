"""How far a product's photo is from an attribute's example patches.

The paper takes each example's nearest patch, and averages over the examples. The pooled distance takes each patch's
root mean square distance to the examples, and averages the nearest few. One stray patch then counts for less, and all
the examples cost one dot product.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attr_core.grids import Distance
from attr_core.space import distance

POOLED_PATCHES = 6
_PRODUCTS_AT_ONCE = 1 << 22


def patch_table(starts: Tensor, counts: Tensor) -> Tensor:
    """Each crop's rows in the points, as (crops, most patches). Short ones repeat their last patch."""
    return starts[:, None] + torch.minimum(torch.arange(int(counts.max())), counts[:, None] - 1)


def _queries(examples: Tensor, kind: Distance) -> Tensor:
    return examples if kind == "paper" else examples.mean(0, keepdim=True)


def _similarities(patches: Tensor, counts: Tensor, queries: Tensor) -> Iterator[Tensor]:
    """Blocks of (crops, queries, patches). Those past a crop's count are infinitely unlike."""
    size = max(1, _PRODUCTS_AT_ONCE // (patches.shape[1] * len(queries)))
    for some, their_counts in zip(patches.split(size), counts.to(queries.device).split(size), strict=True):
        filler = torch.arange(patches.shape[1], device=queries.device) >= their_counts[:, None]
        yield (some.to(queries) @ queries.T).mT.masked_fill(filler[:, None], -torch.inf)


def attribute_distances(patches: Tensor, counts: Tensor, examples: Sequence[Tensor], kind: Distance) -> Tensor:
    """(crops, sets of examples), from (crops, patches, dimensions). Runs on the examples' device."""
    queries = [_queries(each, kind) for each in examples]
    sizes, found = torch.tensor(list(map(len, queries)), device=queries[0].device), []
    for block in _similarities(patches, counts, torch.cat(queries)):
        most = min(POOLED_PATCHES, block.shape[2])
        best = block.amax(2, keepdim=True) if kind == "paper" else block.topk(most).values
        nearest = distance(best).nan_to_num(posinf=torch.nan).nanmean(2)
        found.append(torch.segment_reduce(nearest.T, "mean", lengths=sizes).T)
    return torch.cat(found).cpu()


def coverage(patches: Tensor, counts: Tensor, examples: Tensor, kind: Distance, threshold: float) -> Tensor:
    """For each crop, the share of its patches that lie within the threshold."""
    blocks = _similarities(patches, counts, _queries(examples, kind))
    return torch.cat([(distance(block.amax(1)) <= threshold).sum(1) for block in blocks]).cpu() / counts


def nearest_crops(distances: NDArray[np.floating], products: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each product, the index of its nearest crop. `products` rises from 0 without gaps."""
    starts = np.flatnonzero(np.diff(products, prepend=-1))
    nearest = np.flatnonzero(distances == np.minimum.reduceat(distances, starts)[products])
    return nearest[np.searchsorted(nearest, starts)]
