"""From a gallery's box scores to its main boxes, and how sure that choice is."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import box_iou

from mpd_core.boxes import hull, shares_inside

# A photo shows something else if its best box scores under this share of the gallery's best, or next to nothing.
ABSENT_BELOW = 0.05
LEAST_SCORE = 1e-4
FURTHER_BOX_SCORE = 0.5
FURTHER_BOX_OVERLAP = 0.4
VOTER_IOU = 0.3


@dataclass(frozen=True)
class Decision:
    """For each photo, its boxes' scores, a mask of the main ones, and those as fitted to the product.

    `confidence` is that of the least sure photo.
    """

    scores: list[Tensor]
    is_main: list[Tensor]
    main_boxes: list[Tensor]
    confidence: float


def decide(boxes: Sequence[Tensor], scores: Sequence[Tensor], fitted: Sequence[Tensor] | None = None) -> Decision:
    """Each photo's best box is main, with any other part of a pair or set. `fitted` are the boxes with better edges."""
    floor = max(LEAST_SCORE, ABSENT_BELOW * max(float(each.max()) for each in scores))
    is_main = [_choose(*photo, floor) for photo in zip(boxes, scores, strict=True)]
    found = any(each.any() for each in is_main)
    confidence = min(_confidence(*photo, floor) for photo in zip(boxes, scores, is_main, strict=True)) if found else 0.0
    return Decision(list(scores), is_main, list(map(_vote, boxes, scores, is_main, fitted or boxes)), confidence)


def _choose(boxes: Tensor, scores: Tensor, floor: float) -> Tensor:
    inside = shares_inside(boxes, boxes)
    overlapping = torch.maximum(inside, inside.T) > FURTHER_BOX_OVERLAP
    chosen = torch.zeros(len(boxes), dtype=torch.bool)
    for index in scores.argsort(descending=True, stable=True).tolist():
        if scores[index] < (FURTHER_BOX_SCORE if chosen.any() else floor):
            break
        chosen[index] = not overlapping[index, chosen].any()
    return chosen


def _vote(boxes: Tensor, scores: Tensor, is_main: Tensor, fitted: Tensor) -> Tensor:
    """Each main box becomes the mean, by score, of the boxes around the same thing: their errors partly cancel."""
    main = boxes[is_main]
    holds = (shares_inside(main, boxes) > 0.5).float()
    holds_another_part = holds.sum(0) - holds > 0
    votes = (box_iou(main, boxes) > VOTER_IOU) & ~holds_another_part | (main[:, None] == boxes).all(2)
    weights: Tensor = scores.square() * votes
    return weights @ fitted / weights.sum(1, keepdim=True)


def _confidence(boxes: Tensor, scores: Tensor, is_main: Tensor, floor: float) -> float:
    """The best score, less its share of the best that a box around something else has."""
    best = float(scores.max())
    if not is_main.any():
        return 1 - best / floor
    same = box_iou(boxes, torch.cat([boxes[is_main], hull(boxes[is_main])[None]])).amax(1) >= 0.5
    return best * best / (best + float((scores * ~same).max()))
