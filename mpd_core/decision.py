"""From box scores to main boxes, and whether those are right."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import box_area, box_iou

# A photo whose best box scores under this share of the gallery's best shows something else.
ABSENT_BELOW = 0.05
FURTHER_BOX_SCORE = 0.5
FURTHER_BOX_OVERLAP = 0.4
# The detector's score for an ordinary good box, and the least that a box is given: the whole photo has none.
TYPICAL_CONFIDENCE = 0.15
LEAST_CONFIDENCE = 0.05


def intersections(first: Tensor, second: Tensor) -> Tensor:
    sides = torch.minimum(first[:, None, 2:], second[:, 2:]) - torch.maximum(first[:, None, :2], second[:, :2])
    return sides.clamp(min=0).prod(-1)


def hull(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, :2].amin(0), boxes[:, 2:].amax(0)])


def weigh(scores: Tensor, confidence: Tensor) -> Tensor:
    """PDFS's odds times the detector's confidence: one knows which thing is sold, the other which box fits it."""
    return (scores.logit(1e-6) + (confidence.clamp(min=LEAST_CONFIDENCE) / TYPICAL_CONFIDENCE).log()).sigmoid()


def choose_main(boxes: Sequence[Tensor], scores: Sequence[Tensor]) -> list[Tensor]:
    """For each photo of a gallery, a mask of its main boxes: the best, and any other part of a pair or set."""
    floor = ABSENT_BELOW * max(float(each.max()) for each in scores)
    return [_choose_in_photo(*photo, floor) for photo in zip(boxes, scores, strict=True)]


def _choose_in_photo(boxes: Tensor, scores: Tensor, floor: float) -> Tensor:
    areas = box_area(boxes)
    overlapping = intersections(boxes, boxes) > FURTHER_BOX_OVERLAP * torch.minimum(areas[:, None], areas)
    chosen = torch.zeros(len(boxes), dtype=torch.bool)
    for index in scores.argsort(descending=True, stable=True).tolist():
        if scores[index] < (FURTHER_BOX_SCORE if chosen.any() else floor):
            break
        chosen[index] = not overlapping[index, chosen].any()
    return chosen


def photo_is_right(main_boxes: Tensor, truth: Tensor | None) -> bool:
    """The main boxes together have an IoU of a half with the true box, and each lies mostly inside it."""
    if truth is None or not len(main_boxes):
        return truth is None and not len(main_boxes)
    inside = intersections(main_boxes, truth[None])[:, 0] >= 0.6 * box_area(main_boxes)
    return bool(inside.all() and box_iou(hull(main_boxes)[None], truth[None]) >= 0.5)
