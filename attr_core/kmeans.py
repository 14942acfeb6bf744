"""k-means for unit vectors."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

SAMPLE_PER_CENTRE = 64
_PRODUCTS_AT_ONCE = 1 << 23


def nearest_centre(points: Tensor, centres: Tensor) -> Tensor:
    blocks = points.split(max(1, _PRODUCTS_AT_ONCE // len(centres)))
    return torch.cat([(block.to(centres) @ centres.T).argmax(1) for block in blocks])


def fit_centres(points: Tensor, count: int, rounds: int, device: torch.device) -> Tensor:
    """Centres fitted on a seeded sample, so the same points always give the same ones."""
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    sample = points[order[: max(count * SAMPLE_PER_CENTRE, 10_000)]].to(device, torch.float32)
    centres = sample[:count]
    for _ in range(rounds):
        sums = torch.zeros_like(centres).index_add_(0, nearest_centre(sample, centres), sample)
        centres = normalize(sums + 1e-6 * centres, dim=1)
    return centres
