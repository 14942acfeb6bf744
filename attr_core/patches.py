"""Patch descriptors, pooled from one forward pass over the crop."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from attr_core.grids import Grids, patch_boxes


def patch_weights(grids: Grids, rows: int, columns: int) -> Tensor:
    """Each token's share of each patch, as (patches, rows × columns). A grid need not divide the tokens'."""
    boxes = torch.tensor(patch_boxes(grids), dtype=torch.float64)
    across, down = (
        (boxes[:, axis::2, None] * cells - torch.arange(cells)).clamp(0, 1).diff(dim=1)
        for axis, cells in enumerate((columns, rows))
    )
    return normalize((down.mT * across).flatten(1), p=1).float()


def pool_patches(tokens: Tensor, grids: Grids) -> Tensor:
    """The mean token of each patch: from (crops, rows, columns, channels) to (crops, patches, channels)."""
    return patch_weights(grids, *tokens.shape[1:3]).to(tokens) @ tokens.flatten(1, 2)


def foreground_patches(foreground: Tensor, grids: Grids, min_share: float) -> Tensor:
    """Which patches show enough of the product, from a (crops, rows, columns) map. The whole crop always stays."""
    kept = pool_patches(foreground[..., None], grids)[..., 0] >= min_share
    kept[:, 0] = True
    return kept
