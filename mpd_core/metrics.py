"""Labels of a gallery, and the measures of a decision against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import box_area, box_iou

from mpd_core.boxes import hull, shares_inside
from mpd_core.decision import Decision
from mpd_core.marks import Marks
from mpd_core.model import Reading

LEAST_IOU = 0.5
LEAST_INSIDE = 0.6
LEAST_FILL = 0.2


@dataclass(frozen=True)
class LabelledPhoto:
    """The proposed boxes, and the true ones: none, one, or one for each part of a pair or set.

    A photo with None is not labelled: it informs the others, but is neither learnt nor marked.
    """

    boxes: Tensor
    truth: Tensor | None

    def overlaps(self) -> tuple[Tensor, Tensor]:
        """Each box's IoU with the true box that it fits best, and with all of them together."""
        if self.truth is None or not len(self.truth):
            return torch.zeros(len(self.boxes)), torch.zeros(len(self.boxes))
        return box_iou(self.boxes, self.truth).amax(1), box_iou(self.boxes, hull(self.truth)[None])[:, 0]


@dataclass(frozen=True)
class LabelledGallery:
    """`read` runs the backbones if they are being trained, and otherwise recalls their output."""

    photos: list[LabelledPhoto]
    read: Callable[[], Reading]


def photo_is_right(main_boxes: Tensor, truth: Tensor) -> bool:
    """The main boxes' hull fits the true boxes' hull, they fill a fifth of it, and each lies mostly in the true one."""
    if not len(truth) or not len(main_boxes):
        return len(truth) == len(main_boxes)
    chosen, wanted = hull(main_boxes)[None], hull(truth)[None]
    return bool(
        box_iou(chosen, wanted) >= LEAST_IOU
        and box_area(main_boxes).sum() >= LEAST_FILL * box_area(chosen)
        and (shares_inside(main_boxes, wanted) >= LEAST_INSIDE).all()
    )


def mark(photos: Sequence[LabelledPhoto], decision: Decision) -> Marks:
    """The ranking is of all the gallery's boxes. A photo whose product no box fits adds one that is never found."""
    right, wanted, fitting, scores = True, 0, [], []
    for photo, photo_scores, main_boxes in zip(photos, decision.scores, decision.main_boxes, strict=True):
        if photo.truth is not None:
            right &= photo_is_right(main_boxes, photo.truth)
            fitting.append(torch.maximum(*photo.overlaps()) >= LEAST_IOU)
            wanted += max(int(fitting[-1].sum()), min(1, len(photo.truth)))
            scores.append(photo_scores)
    if not wanted:
        return Marks(len(photos), right)
    hits = torch.cat(fitting)[torch.cat(scores).argsort(descending=True, stable=True)]
    precisions = hits.cumsum(0) / torch.arange(1, len(hits) + 1)
    return Marks(len(photos), right, float(hits[0]), float(hits[0]) / wanted, float(precisions[hits].sum()) / wanted)
