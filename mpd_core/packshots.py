"""Telling a lone garment on a plain backdrop, which needs no detector."""

import torch
from torch import Tensor
from torchvision.ops import box_iou, masks_to_boxes

from mpd_core.boxes import shares_inside
from mpd_core.detection import Proposals
from mpd_core.kinds import CLOTHES, FAMILY_OF_KIND

SIDE = 64
BACKDROP_TOLERANCE = 0.05
# The head's boxes are loose on such photos, so the outline need not fill them, but must hardly leave the surest.
LEAST_IOU = 0.45
LEAST_INSIDE = 0.86
_SINGLE_GARMENTS = {kind for kind, family in FAMILY_OF_KIND.items() if family in CLOTHES} - {"set"}


def lone_garment(pixels: Tensor, seen: Proposals) -> Proposals | None:
    """The outline of all but the backdrop in (3, SIDE, SIDE) pixels, if the head saw a garment there and no more."""
    edges = torch.cat([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], dim=1)
    differs = (pixels - edges.median(1).values[:, None, None]).abs().amax(0) > BACKDROP_TOLERANCE
    inner = differs[1:-1, 1:-1].sum()
    if not seen.labels or seen.labels[0] not in _SINGLE_GARMENTS or not inner or inner < differs.sum():
        return None
    outline = (masks_to_boxes(differs[None]) + torch.tensor([0, 0, 1, 1])) / SIDE
    if box_iou(outline, seen.boxes).min() < LEAST_IOU or shares_inside(outline, seen.boxes[:1]) < LEAST_INSIDE:
        return None
    return Proposals(outline, seen.scores[:1], seen.labels[:1])
