"""The approximate kNN self-join.

Pivots cut the space into Voronoi cells. Each cell's points are compared, by one matrix product, with the points
nearest to its pivot. Cells are independent, and `points` is only read in blocks, so it may be mapped from disk.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attr_core.kernels import best_columns, dot_products
from attr_core.kmeans import fit_centres, nearest_centre
from attr_core.space import distance

POINTS_PER_CELL = 140
MAX_CELLS = 4096
POOL = 6144
POOL_PER_NEIGHBOUR = 12
# Beyond this many points, a neighbour needs more of the pool in order to be found as often.
POINTS_OF_PLAIN_POOL = 100_000
# A pool's edge is judged from a sample that has this many of its points.
_SAMPLED_IN_POOL = 400
_POINTS_AT_ONCE = 16_384
_CPU_PRODUCTS_AT_ONCE, _GPU_PRODUCTS_AT_ONCE = 1 << 21, 1 << 27
# Takes a similarity, from -1 to 1, to a 32-bit integer. A pair that may not be neighbours lies below them all.
_SCALE, _BARRED = 2.0**30, -1.5


@dataclass(frozen=True)
class Neighbours:
    """For each of the `queries`, its neighbours from nearest to farthest. A missing one is infinitely far."""

    queries: Tensor
    indices: Tensor
    distances: Tensor


def partition(points: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """The pivots, and each point's cell."""
    pivots = fit_centres(points, min(max(1, len(points) // POINTS_PER_CELL), MAX_CELLS), rounds=4, device=device)
    return pivots, nearest_centre(points, pivots).cpu()


def _pools(points: Tensor, pivots: Tensor, size: int) -> list[Tensor]:
    """For each pivot, the indices of about `size` points that are nearest to it."""
    if len(points) <= size:
        return [torch.arange(len(points))] * len(pivots)
    step = size // _SAMPLED_IN_POOL
    edges = dot_products(pivots, points[::step].to(pivots)).topk(_SAMPLED_IN_POOL, sorted=False).values.amin(1)
    found = []
    for start in range(0, len(points), _POINTS_AT_ONCE):
        similarity = dot_products(pivots, points[start : start + _POINTS_AT_ONCE].to(pivots))
        # The margin keeps equal points together at the edge, however each product was rounded.
        within = np.flatnonzero((similarity >= edges[:, None] - 1e-6).cpu().numpy())
        pivot, point = np.divmod(within, similarity.shape[1])
        found.append(torch.from_numpy(point + start).split(np.bincount(pivot, minlength=len(pivots)).tolist()))
    pools = list(map(torch.cat, zip(*found, strict=True)))
    # Thousands of equal points, such as one photo's copies, would all lie on the edge.
    return [
        pool if len(pool) < 2 * size else pool[(points[pool].to(pivot) @ pivot).topk(size).indices.cpu()]
        for pool, pivot in zip(pools, pivots, strict=True)
    ]


def _bar_own(similarity: Tensor, owners: Tensor, sorted_owners: Tensor) -> None:
    """The columns are in order of owner, so each row's own are a run of them."""
    first, end = (torch.searchsorted(sorted_owners, owners, right=right) for right in (False, True))
    rows = torch.repeat_interleave(end - first)
    similarity[rows, torch.arange(len(rows)) + (end - (end - first).cumsum(0))[rows]] = _BARRED * _SCALE


def join_cells(points: Tensor, owners: Tensor, cells: Tensor, pivots: Tensor, chosen: range, k: int) -> Neighbours:
    """The k nearest points with another owner, for every point in the `chosen` cells. Runs on the pivots' device."""
    size = max(POOL, round(POOL_PER_NEIGHBOUR * k * max(1, len(points) / POINTS_OF_PLAIN_POOL) ** 0.15))
    queries = ((cells >= chosen.start) & (cells < chosen.stop)).nonzero()[:, 0]
    indices = torch.zeros(len(queries), k, dtype=torch.int32)
    similarities, their_cells = torch.full((len(queries), k), _BARRED * _SCALE), cells[queries]
    for cell, pool in zip(chosen, _pools(points, pivots[chosen.start : chosen.stop], size), strict=True):
        pool_owners, order = owners[pool].sort(stable=True)
        pool, most = pool[order], min(k, len(pool))
        candidates = points.index_select(0, pool).to(pivots)
        at_once = (_GPU_PRODUCTS_AT_ONCE if pivots.is_cuda else _CPU_PRODUCTS_AT_ONCE) // len(pool)
        for rows in (their_cells == cell).nonzero()[:, 0].split(at_once):
            similarity = dot_products(points[queries[rows]].to(pivots) * _SCALE, candidates)
            _bar_own(similarity, owners[queries[rows]], pool_owners)
            columns = best_columns(similarity.int(), most)
            indices[rows, :most] = pool.int().take(columns.cpu())
            similarities[rows, :most] = similarity.gather(1, columns).cpu()
    barred = similarities == _BARRED * _SCALE
    return Neighbours(queries, indices, distance(similarities / _SCALE).masked_fill_(barred, torch.inf))
