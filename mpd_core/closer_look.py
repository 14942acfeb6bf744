"""Fitting the box of a small product again, on a crop in which it spans many more tokens."""

import torch
from torch import Tensor
from torchvision.ops import box_area, box_iou

from mpd_core.boxes import frame_size, hull
from mpd_core.garments import GRAPHIC, Garments

SMALL_AREA = 0.04
MARGIN = 1.5
FRAME_SHAPE = 0.8
LEAST_IOU = 0.2
TRUST = 0.65


def is_small(main_boxes: Tensor) -> bool:
    return bool(len(main_boxes) and box_area(hull(main_boxes)[None]) < SMALL_AREA)


def closer_frame(main_boxes: Tensor, photo_shape: float) -> Tensor:
    """Where to look. `photo_shape` is the photo's width over its height."""
    box = hull(main_boxes)
    size = frame_size(box, MARGIN, FRAME_SHAPE / photo_shape)
    start = torch.minimum(((box[:2] + box[2:] - size) / 2).clamp(min=0), 1 - size)
    return torch.cat([start, start + size])


def _carry(boxes: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """Move and stretch boxes as `source` would have to be to become `target`."""
    scale = (target[2:] - target[:2]) / (source[2:] - source[:2])
    return (boxes - source[:2].tile(2)) * scale.tile(2) + target[:2].tile(2)


def refit(main_boxes: Tensor, frame: Tensor, seen: Garments) -> Tensor:
    """Draw the main boxes towards the thing in the frame that they fit best."""
    box, found = hull(main_boxes), _carry(seen.boxes[:GRAPHIC].cpu(), frame.new_tensor([0, 0, 1, 1]), frame)
    iou = box_iou(box[None], found)[0]
    merit = iou * (iou >= LEAST_IOU) * seen.presence[:GRAPHIC].cpu()
    if merit.max() < LEAST_IOU / 2:
        return main_boxes
    return _carry(main_boxes, box, box.lerp(found[merit.argmax()], TRUST)).clamp(0, 1)
