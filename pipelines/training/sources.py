"""The three public photo sets, read into scenes whose products have a kind and a box."""

import csv
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torchvision.ops import box_area

from mpd_core.decision import hull
from mpd_core.detection import Proposals
from mpd_core.kinds import FAMILY_OF_KIND, PAIRED_KINDS
from pipelines.errors import PhotoError
from pipelines.photos.decode import decode
from pipelines.titles import product_text
from pipelines.training.titles import english_kind

CONFIDENT_SCORE = 0.08

Detect = Callable[[str, Sequence[Path]], list[Proposals]]


@dataclass(frozen=True)
class Item:
    kind: str
    box: Tensor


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
        items = [Item(kind, torch.tensor(each["box"])) for kind, each in zip(kinds, row["boxes"], strict=True) if kind]
        path = folder / row["image"]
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
        families = [FAMILY_OF_KIND.get(english_kind(label) or "") for label in found.labels]
        scores = found.scores * torch.tensor([family == FAMILY_OF_KIND[kind] for family in families])
        items = [_best_item(kind, found.boxes, scores)] if kind != "set" and scores.max() >= CONFIDENT_SCORE else []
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


def _best_item(kind: str, boxes: Tensor, scores: Tensor) -> Item:
    merit = scores * box_area(boxes).sqrt()
    return Item(kind, hull(boxes[merit >= (0.6 if kind in PAIRED_KINDS else 1) * merit.max()]))
