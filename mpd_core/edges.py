"""Moving a box's edges onto the product, from what lies just inside and outside them."""

import torch
from torch import Tensor, nn

from mpd_core.evidence import CHANNELS, FIT_MEASURES, GENERAL_MAPS, Evidence

# It learns from street photos alone, as only their boxes are exact, so elsewhere it is trusted half-way.
TRUST = 0.5


class EdgeFitter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = (1 + GENERAL_MAPS) * FIT_MEASURES + CHANNELS + 2
        self.shifts = nn.Sequential(nn.Linear(width, 128), nn.GELU(), nn.Linear(128, 64), nn.GELU(), nn.Linear(64, 4))

    def forward(self, boxes: Tensor, rows: Tensor, trust: float = TRUST) -> Tensor:
        """`rows` are the boxes' `Evidence`."""
        evidence, size = Evidence.of_rows(rows.to(boxes)), boxes[:, 2:] - boxes[:, :2]
        own = evidence.own_family()
        fits = [evidence.fit[..., :CHANNELS] @ own[..., None], evidence.fit[..., CHANNELS:]]
        features = torch.cat([*(each.flatten(1) for each in fits), own, size.clamp(min=1e-3).log() / 3], dim=1)
        # No edge moves by half of its box, so none passes the opposite one.
        shifts: Tensor = 0.45 * (self.shifts(features) / 2).tanh()
        return (boxes + trust * shifts * size.tile(2)).clamp(0, 1)
