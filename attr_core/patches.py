"""Patch descriptors, pooled from one forward pass over the crop."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from attr_core.grids import GRIDS


def pool_patches(tokens: Tensor) -> Tensor:
    """From (crops, rows, columns, channels) to (crops, patches, channels), in the order of `PATCH_BOXES`."""
    planes = tokens.permute(0, 3, 1, 2)
    return torch.cat([adaptive_avg_pool2d(planes, grid).flatten(2) for grid in GRIDS], dim=2).mT


def foreground_patches(foreground: Tensor, min_share: float) -> Tensor:
    """Which patches show enough of the product, from a (crops, rows, columns) map. The whole crop always stays."""
    kept = pool_patches(foreground[..., None])[..., 0] >= min_share
    kept[:, 0] = True
    return kept
