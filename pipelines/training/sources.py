"""The three public photo sets, read into scenes whose products have a kind and a box."""

import csv
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import torch
from torch import Tensor
from torchvision.ops import box_area, box_iou

from mpd_core.boxes import hull, shares_inside
from mpd_core.detection import Proposals
from mpd_core.kinds import CLOTHES, FAMILY_OF_KIND, PAIRED_KINDS
from pipelines.errors import PhotoError
from pipelines.photos.decode import decode
from pipelines.titles import product_text
from pipelines.training.titles import english_kind

CONFIDENT_SCORE = 0.08

Detect = Callable[[str, Sequence[Path]], list[Proposals]]


@dataclass(frozen=True)
class Item:
    """`parts` is the item's box, or one for each part of a pair or set."""

    kind: str
    parts: Tensor

    @property
    def box(self) -> Tensor:
        return hull(self.parts)


@dataclass(frozen=True)
class Scene:
    source: str
    path: Path
    items: list[Item]
    proposals: Proposals
    title: str | None = None

    @property
    def on_street(self) -> bool:
        return self.source == "street"

    @property
    def complete(self) -> bool:
        """Whether the items are all that the photo shows, and not only the product that is sold."""
        return self.source != "shop"


def read_scenes(data: Path, detect: Detect) -> list[Scene]:
    return [
        *_street(data / "training" / "street", detect),
        *_shop(data / "shop", detect),
        *_flatlay(data / "training" / "flatlay", detect),
    ]


def _detected(folder: Path, detect: Detect) -> dict[Path, Proposals]:
    paths = [path for path in sorted((folder / "images").iterdir()) if _decodes(path)]
    return dict(zip(paths, detect(folder.name, paths), strict=True))


def _decodes(path: Path) -> bool:
    try:
        decode(path.read_bytes())
    except PhotoError:
        return False
    return True


def _rows(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))


def _street(folder: Path, detect: Detect) -> list[Scene]:
    proposals, scenes = _detected(folder, detect), []
    for line in (folder / "boxes.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        # This set's "suit" is the jacket of one.
        kinds = ["outerwear" if each["label"] == "suit" else english_kind(each["label"]) for each in row["boxes"]]
        path, boxes = folder / row["image"], torch.tensor([each["box"] for each in row["boxes"]])
        items = [_in_parts(kind, box, proposals[path]) for kind, box in zip(kinds, boxes, strict=True) if kind]
        scenes.append(Scene("street", path, items, proposals[path]))
    return scenes


def _shop(folder: Path, detect: Detect) -> list[Scene]:
    """Model-labelled: the product is the detector's best box of the family that the title names."""
    proposals, scenes = _detected(folder, detect), []
    for row in _rows(folder / "feed.csv"):
        path, kind = folder / row["image_link"], english_kind(row["title"])
        if path not in proposals or kind is None:
            continue
        found = proposals[path]
        items = _set(found) if kind == "set" else _of_family(kind, found)
        scenes.append(Scene("shop", path, items, found, product_text(row["title"], [row["product_type"]])))
    return scenes


def _flatlay(folder: Path, detect: Detect) -> list[Scene]:
    """The collectors gave the class; the box is the detector's best, as there is nothing else in the photo."""
    proposals, scenes = _detected(folder, detect), []
    for row in _rows(folder / "labels.csv"):
        path, kind = folder / row["image"], english_kind(row["label"])
        if kind:
            found = proposals[path]
            scenes.append(Scene("flatlay", path, [_best_item(kind, found.boxes, found.scores)], found))
    return scenes


def _scores_of(families: set[str], found: Proposals) -> Tensor:
    return found.scores * torch.tensor(
        [FAMILY_OF_KIND.get(english_kind(each) or "") in families for each in found.labels]
    )


def _of_family(kind: str, found: Proposals) -> list[Item]:
    scores = _scores_of({FAMILY_OF_KIND[kind]}, found)
    return [_best_item(kind, found.boxes, scores)] if scores.max() >= CONFIDENT_SCORE else []


def _set(found: Proposals) -> list[Item]:
    """A top with a bottom below it."""
    pieces = [*_of_family("top", found), *_of_family("trousers", found)]
    if len(pieces) < 2 or pieces[1].box[1] < pieces[0].box[1::2].mean():
        return []
    return [Item("set", torch.cat([piece.parts for piece in pieces]))]


def _best_item(kind: str, boxes: Tensor, scores: Tensor) -> Item:
    # The detector is often surer of a neckline or one leg than of the whole garment.
    merit = scores * box_area(boxes) ** (1 if FAMILY_OF_KIND[kind] in CLOTHES else 0.35)
    best = boxes[merit.argmax(), None]
    if kind in PAIRED_KINDS:
        apart = (shares_inside(boxes, best)[:, 0] < 0.4) & (shares_inside(best, boxes)[0] < 0.4)
        if (merit * apart).max() >= 0.5 * merit.max():
            return Item(kind, torch.cat([best, boxes[(merit * apart).argmax(), None]]))
    return Item(kind, best)


def _in_parts(kind: str, box: Tensor, found: Proposals) -> Item:
    """The labels give a pair one box. Two of the detector's that make it up are stretched to its edges."""
    inside = found.boxes[shares_inside(found.boxes, box[None])[:, 0] >= 0.7]
    if kind in PAIRED_KINDS:
        for pair in map(torch.stack, combinations(inside, 2)):
            whole = hull(pair)
            if shares_inside(pair, pair).fill_diagonal_(0).max() < 0.4 and box_iou(whole[None], box[None]) >= 0.6:
                return Item(kind, torch.where(pair == whole, box, pair.clamp(box[:2].repeat(2), box[2:].repeat(2))))
    return Item(kind, box[None])
