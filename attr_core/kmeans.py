"""k-means for unit vectors."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from attr_core.kernels import dot_products

SAMPLE_PER_CENTRE = 64
_PRODUCTS_AT_ONCE = 1 << 21


def nearest_centre(points: Tensor, centres: Tensor) -> Tensor:
    blocks = points.split(max(1, _PRODUCTS_AT_ONCE // len(centres)))
    return torch.cat([_argmax(dot_products(block.to(centres), centres)) for block in blocks])


def _argmax(rows: Tensor) -> Tensor:
    """numpy's has vector instructions, and torch's has none."""
    return rows.argmax(1) if rows.is_cuda else torch.from_numpy(rows.numpy().argmax(1))


def fit_centres(points: Tensor, count: int, rounds: int, device: torch.device) -> Tensor:
    """Centres fitted on a seeded sample, so the same points always give the same ones."""
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    sample = points[order[: max(count * SAMPLE_PER_CENTRE, 10_000)]].to(device, torch.float32)
    centres = sample[:count]
    for _ in range(rounds):
        sums = torch.zeros_like(centres).index_add_(0, nearest_centre(sample, centres), sample)
        centres = normalize(sums + 1e-6 * centres, dim=1)
    return centres
