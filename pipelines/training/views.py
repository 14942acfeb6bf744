"""Shop-like photos cut from a scene: all of it, framings of one product, and close-ups."""

import random
from dataclasses import dataclass

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torchvision.ops import box_area, nms

from mpd_core.evidence import TOKEN_GRID, box_masks, middle_of
from mpd_core.kinds import KINDS
from pipelines.models.pretrained import crop
from pipelines.photos.decode import decode
from pipelines.training.sources import Scene
from pipelines.training.titles import english_kind

WHOLE = torch.tensor([0.0, 0.0, 1.0, 1.0])
ITEMS_FRAMED = 3
SMALLEST_FRAME = 0.22


@dataclass(frozen=True)
class View:
    """`subject` is the index of the item that the frame was chosen for, if it was chosen for one."""

    scene: Scene
    frame: Tensor
    flipped: bool
    subject: int | None

    def __str__(self) -> str:
        return f"{self.scene.path} {self.frame.tolist()} {self.flipped}"

    def photo(self) -> Image.Image:
        photo = crop(decode(self.scene.path.read_bytes()), self.frame.tolist())
        return ImageOps.mirror(photo) if self.flipped else photo

    def place(self, boxes: Tensor) -> Tensor:
        """The scene's boxes in this view's coordinates, cut at its edges."""
        start, size = self.frame[:2].repeat(2), (self.frame[2:] - self.frame[:2]).repeat(2)
        placed = ((boxes - start) / size).clamp(0, 1)
        return (
            (placed * torch.tensor([-1, 1, -1, 1]) + torch.tensor([1, 0, 1, 0]))[:, [2, 1, 0, 3]]
            if self.flipped
            else placed
        )

    def item_boxes(self) -> Tensor:
        return self.place(torch.stack([item.box for item in self.scene.items]))

    def proposals(self) -> Tensor:
        """The detector's boxes. It does better on a zoomed photo, which inexact true boxes stand in for."""
        boxes = self.place(self.scene.proposals.boxes)
        if not self.frame.equal(WHOLE):
            truth = self.item_boxes()
            size = (truth[:, 2:] - truth[:, :2]).repeat(1, 2)
            boxes = torch.cat([*((truth + noise * size * torch.randn_like(truth)) for noise in (0.04, 0.2)), boxes])
        boxes = boxes.clamp(0, 1)
        boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).amin(1) > 0.015]
        return boxes[nms(boxes, -torch.arange(len(boxes)).float(), 0.85)]

    def kind_targets(self) -> Tensor:
        """What the garment map should say, as (rows, columns, kinds), with NaN where the labels do not tell."""
        targets = torch.zeros(len(KINDS), *TOKEN_GRID)
        masks = box_masks(self.item_boxes(), *TOKEN_GRID)
        for item, mask in zip(self.scene.items, masks, strict=True):
            targets[KINDS.index(item.kind)] = torch.maximum(targets[KINDS.index(item.kind)], mask)
        if not self.scene.complete:
            found, sold = self.scene.proposals, self.scene.items[0].kind
            for label, mask in zip(found.labels, box_masks(self.place(found.boxes), *TOKEN_GRID), strict=True):
                if (kind := english_kind(label)) and kind != sold:
                    targets[KINDS.index(kind)][(mask > 0) & (masks[0] < 0.5)] = torch.nan
        return targets.permute(1, 2, 0)

    def foreground_targets(self) -> Tensor:
        """One in the middle of a product's box, zero outside every box, and NaN between, as (rows, columns, 1)."""
        boxes = self.item_boxes()
        others = (
            boxes if self.scene.complete else self.place(self.scene.proposals.boxes[self.scene.proposals.scores > 0.1])
        )
        outside = box_masks(torch.cat([boxes, others]), *TOKEN_GRID).amax(0) == 0
        inside = box_masks(middle_of(boxes), *TOKEN_GRID).amax(0) > 0.5
        return torch.where(inside, 1.0, torch.where(outside, 0.0, torch.nan))[..., None]


def views_of(scene: Scene, rng: random.Random) -> list[View]:
    if not scene.items:
        return []
    if not scene.on_street:
        views = [View(scene, WHOLE, False, 0)]
        return [*views, _framed(scene, 0, rng.uniform(0.5, 1), rng)] if rng.random() < 0.3 else views
    sizes = box_area(torch.stack([item.box for item in scene.items])).tolist()
    subjects = sorted(range(len(sizes)), key=lambda index: -(sizes[index] ** 0.5) * rng.random())[:ITEMS_FRAMED]
    return [
        View(scene, WHOLE, False, None),
        *(_framed(scene, subject, rng.uniform(*zoom), rng) for subject in subjects for zoom in ((1.2, 2), (0.5, 1.3))),
    ]


def _framed(scene: Scene, subject: int, margin: float, rng: random.Random) -> View:
    """A portrait or square frame, `margin` times the size of the item: under 1 is a close-up."""
    box = scene.items[subject].box
    with Image.open(scene.path) as photo:
        shape = torch.tensor([rng.uniform(0.67, 1) * photo.height / photo.width, 1])
    extent = box[2:] - box[:2]
    size = (shape * max(float((extent / shape).max()) * margin, SMALLEST_FRAME)).clamp(max=1)
    slack = (size - extent).abs() * (0.3 if margin > 1 else 0.7)
    centre = (box[:2] + box[2:]) / 2 + slack * torch.tensor([rng.uniform(-0.6, 0.6), rng.uniform(-1, 1)])
    start = torch.minimum((centre - size / 2).clamp(min=0), 1 - size)
    return View(scene, torch.cat([start, start + size]), rng.random() < 0.5, subject)
