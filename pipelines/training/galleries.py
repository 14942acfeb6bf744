"""Training galleries: some views of one product, with a title or without."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor
from torchvision.ops import box_area

from mpd_core.decision import intersections
from mpd_core.kinds import FAMILY_OF_KIND, PAIRED_KINDS
from mpd_core.training import LabelledGallery, LabelledPhoto, box_targets
from pipelines.training.sources import Scene
from pipelines.training.views import View

UNTITLED_SHARE = 0.3
WRONG_TITLE_SHARE = 0.1
STRAY_PHOTO_SHARE = 0.2

_CLOTHES = {"upper body", "lower body", "whole body"}

Titles = Mapping[str, Sequence[Tensor]]


@dataclass(frozen=True)
class SeenView:
    view: View
    boxes: Tensor
    evidence: Tensor

    def labelled(self, truth: Tensor | None, kind: str) -> LabelledPhoto:
        return LabelledPhoto(self.evidence, self.boxes, truth, box_targets(self.boxes, truth, kind in PAIRED_KINDS))

    def shows(self, item: int) -> bool:
        box = self.view.scene.items[item].box[None]
        return self.view.subject == item or bool(intersections(box, self.view.frame[None]) >= 0.6 * box_area(box))


def make_galleries(
    scenes: Sequence[Sequence[SeenView]], titles: Titles, rounds: int, rng: random.Random
) -> list[LabelledGallery]:
    """About `rounds` galleries for each item. Shops seldom sell what is barely visible, so such items get fewer."""
    return [
        _gallery(views, index, rng.choice(rng.choice(scenes)), titles, rng)
        for views in scenes
        for index, item in enumerate(views[0].view.scene.items)
        for _ in range(rounds if views[0].view.scene.on_street else 2 * rounds)
        if rng.random() < 0.4 + 3 * float(box_area(item.box[None])) ** 0.5
    ]


def _lacks(scene: Scene, kind: str) -> bool:
    """Whether the scene surely shows nothing of this kind's family."""
    families = {FAMILY_OF_KIND[item.kind] for item in scene.items}
    if not scene.complete and families & _CLOTHES:
        families |= _CLOTHES
    return FAMILY_OF_KIND[kind] not in families


def _gallery(
    views: Sequence[SeenView], item: int, stray: SeenView, titles: Titles, rng: random.Random
) -> LabelledGallery:
    scene = views[0].view.scene
    kind = scene.items[item].kind
    title = rng.choice(titles[kind])
    framed = [seen for seen in views if seen.view.subject == item]
    others = [seen for seen in views if seen.view.subject != item and seen.shows(item)]
    strays = []
    if framed and (chance := rng.random()) < UNTITLED_SHARE + WRONG_TITLE_SHARE:
        # With no title, or one that fits nothing in sight, only the framing says what is sold.
        wrong = rng.choice(list(titles))
        title = rng.choice(titles[wrong]) if chance > UNTITLED_SHARE and _lacks(scene, wrong) else title[:0]
        chosen = rng.sample(framed, rng.randint(1, len(framed)))
        chosen += rng.sample(others, rng.randint(0, min(1, len(others))))
    else:
        chosen = rng.sample(framed + others, rng.randint(1, min(4, len(framed + others))))
        if _lacks(stray.view.scene, kind) and rng.random() < STRAY_PHOTO_SHARE:
            strays = [stray.labelled(None, kind)]
    return LabelledGallery([seen.labelled(seen.view.item_boxes()[item], kind) for seen in chosen] + strays, title)
