"""Shop-like photos cut from a scene: all of it, framings of one product, and close-ups."""

import random
from dataclasses import dataclass

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torchvision.ops import box_area, nms

from mpd_core.boxes import box_masks, frame_size, hull, middle_of, shares_inside
from mpd_core.fitting import HeadTargets
from mpd_core.garments import FEATURED, MAPS, TOKEN_GRID
from pipelines.models.pixels import crop
from pipelines.photos.decode import decode
from pipelines.training.sources import Scene
from pipelines.training.titles import english_kind

WHOLE = torch.tensor([0.0, 0.0, 1.0, 1.0])
ITEMS_FRAMED = 3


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

    def shown_share(self, box: Tensor) -> float:
        return float(shares_inside(box[None], self.frame[None]))

    def proposals(self) -> Tensor:
        """The detector's boxes. It does better on a zoomed photo, which inexact true boxes stand in for."""
        boxes = self.place(self.scene.proposals.boxes)
        if self.subject is not None and not self.frame.equal(WHOLE):
            truth = self.place(torch.cat([item.parts for item in self.scene.items]))
            size = (truth[:, 2:] - truth[:, :2]).repeat(1, 2)
            boxes = torch.cat([*((truth + noise * size * torch.randn_like(truth)) for noise in (0.05, 0.2)), boxes])
        boxes = boxes.clamp(0, 1)
        boxes = boxes[_is_visible(boxes)]
        return boxes[nms(boxes, -torch.arange(len(boxes)).float(), 0.85)]

    def head_targets(self) -> HeadTargets:
        boxes, names = self.item_boxes(), [item.kind for item in self.scene.items]
        # Framing alone does not tell a set from an outfit.
        featured = self.subject is not None and names[self.subject] != "set"
        if featured:
            boxes, names = torch.cat([boxes, boxes[self.subject, None]]), [*names, MAPS[FEATURED]]
        visible = _is_visible(boxes)
        boxes, map_of_box = boxes[visible], torch.tensor([MAPS.index(name) for name in names])[visible]
        maps = torch.zeros(len(MAPS), *TOKEN_GRID)
        for index, mask in zip(map_of_box, box_masks(boxes, *TOKEN_GRID), strict=True):
            # A thing smaller than a token still lights one up.
            maps[index] = torch.maximum(maps[index], mask / mask.max())
        if not featured:
            maps[FEATURED] = torch.nan
        if not self.scene.complete:
            found, sold = self.scene.proposals, self.scene.items[0].kind
            unsold = (maps[FEATURED] < 0.5) | (sold == "set")
            for label, mask in zip(found.labels, box_masks(self.place(found.boxes), *TOKEN_GRID), strict=True):
                if (kind := english_kind(label)) and kind != sold:
                    maps[MAPS.index(kind)][(mask > 0) & unsold] = torch.nan
        return HeadTargets(maps.permute(1, 2, 0).half(), boxes, map_of_box)

    def foreground_targets(self) -> Tensor:
        """One in the middle of a product's box, zero outside every box, and NaN between, as (rows, columns, 1)."""
        boxes = self.item_boxes()
        others = (
            boxes if self.scene.complete else self.place(self.scene.proposals.boxes[self.scene.proposals.scores > 0.1])
        )
        outside = box_masks(torch.cat([boxes, others]), *TOKEN_GRID).amax(0) == 0
        inside = box_masks(middle_of(boxes), *TOKEN_GRID).amax(0) > 0.5
        return torch.where(inside, 1.0, torch.where(outside, 0.0, torch.nan))[..., None]


def _is_visible(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:] - boxes[:, :2]).amin(1) > 0.01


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


def wide_views(scene: Scene, rng: random.Random) -> list[View]:
    """The whole outfit again, mirrored or closer, and framed for no one item."""
    if not scene.items or not scene.on_street:
        return []
    outfit = hull(torch.cat([item.parts for item in scene.items]))
    frames = [WHOLE.lerp(outfit, torch.tensor([rng.uniform(0, most) for _ in range(4)])) for most in (0.3, 0.8)]
    return [View(scene, frames[0], True, None), View(scene, frames[1], rng.random() < 0.5, None)]


def _framed(scene: Scene, subject: int, margin: float, rng: random.Random) -> View:
    """A portrait or square frame, `margin` times the size of the item: under 1 is a close-up."""
    box = scene.items[subject].box
    with Image.open(scene.path) as photo:
        size = frame_size(box, margin, rng.uniform(0.67, 1) * photo.height / photo.width)
    extent = box[2:] - box[:2]
    slack = (size - extent).abs() * (0.3 if margin > 1 else 0.7)
    centre = (box[:2] + box[2:]) / 2 + slack * torch.tensor([rng.uniform(-0.6, 0.6), rng.uniform(-1, 1)])
    start = torch.minimum((centre - size / 2).clamp(min=0), 1 - size)
    return View(scene, torch.cat([start, start + size]), rng.random() < 0.5, subject)
