"""The approximate kNN self-join.

Pivots cut the space into Voronoi cells. Each cell's points are compared, by one matrix product, with the points
nearest to its pivot. Cells are independent, and `points` is only read in blocks, so it may be mapped from disk.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from attr_core.kmeans import fit_centres, nearest_centre
from attr_core.space import distance

POINTS_PER_CELL = 140
MAX_CELLS = 4096
POOL = 6144
POOL_PER_NEIGHBOUR = 12
_POINTS_AT_ONCE = 65_536
_QUERIES_AT_ONCE = 1024


@dataclass(frozen=True)
class Neighbours:
    """For each of the `queries`, its neighbours from nearest to farthest. A missing one is infinitely far."""

    queries: Tensor
    indices: Tensor
    distances: Tensor


def partition(points: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """The pivots, and each point's cell."""
    pivots = fit_centres(points, min(max(1, len(points) // POINTS_PER_CELL), MAX_CELLS), rounds=4, device=device)
    return pivots, nearest_centre(points, pivots)


def _pools(points: Tensor, pivots: Tensor, size: int) -> Tensor:
    """The indices of the `size` points nearest to each pivot."""
    best = pivots.new_empty(len(pivots), 0)
    indices = torch.empty_like(best, dtype=torch.long)
    for start in range(0, len(points), _POINTS_AT_ONCE):
        block = pivots @ points[start : start + _POINTS_AT_ONCE].to(pivots).T
        numbers = torch.arange(start, start + block.shape[1], device=pivots.device).expand_as(block)
        both = torch.cat([best, block], dim=1)
        best, kept = both.topk(min(size, both.shape[1]), sorted=False)
        indices = torch.cat([indices, numbers], dim=1).gather(1, kept)
    return indices.cpu()


def join_cells(points: Tensor, owners: Tensor, cells: Tensor, pivots: Tensor, chosen: range, k: int) -> Neighbours:
    """The k nearest points with another owner, for every point in the `chosen` cells. Runs on the pivots' device."""
    size = max(POOL, POOL_PER_NEIGHBOUR * k)
    queries = ((cells >= chosen.start) & (cells < chosen.stop)).nonzero()[:, 0]
    indices = torch.zeros(len(queries), k, dtype=torch.int32)
    distances = torch.full((len(queries), k), torch.inf)
    for cell, pool in zip(chosen, _pools(points, pivots[chosen.start : chosen.stop], size), strict=True):
        candidates, their_owners = points[pool].to(pivots), owners[pool].to(pivots.device)
        for rows in (cells[queries] == cell).nonzero()[:, 0].split(_QUERIES_AT_ONCE):
            similarity = points[queries[rows]].to(pivots) @ candidates.T
            similarity.masked_fill_(owners[queries[rows], None].to(pivots.device) == their_owners, -torch.inf)
            best, columns = similarity.topk(min(k, len(pool)))
            indices[rows, : best.shape[1]] = pool[columns.cpu()].int()
            distances[rows, : best.shape[1]] = distance(best).cpu()
    return Neighbours(queries, indices, distances)
