"""Training galleries: some views of one product, with a title or without, and sometimes a photo of something else."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torchvision.ops import box_area

from mpd_core.kinds import CLOTHES, FAMILY_OF_KIND
from mpd_core.metrics import LabelledGallery, LabelledPhoto
from mpd_core.model import Reading
from pipelines.training.sources import Item, Scene
from pipelines.training.views import View

UNTITLED_SHARE = 0.4
WRONG_TITLE_SHARE = 0.08
COLOURWAY_SHARE = 0.5
OTHER_PRODUCT_SHARE = 0.2
GRAPHIC_SHARE = 0.06
DETAIL_SHARE = 0.5
SHOWN = 0.6

_NOTHING = torch.zeros(0, 4)

Titles = Mapping[str, Sequence[Tensor]]


@dataclass(frozen=True)
class Seen:
    """A picture's proposed boxes and their evidence."""

    boxes: Tensor
    evidence: Tensor


@dataclass(frozen=True)
class SeenView(Seen):
    view: View

    @property
    def subject(self) -> Item | None:
        return None if self.view.subject is None else self.view.scene.items[self.view.subject]

    def showing(self, item: Item) -> tuple[Seen, Tensor]:
        parts = self.view.place(item.parts)
        return self, parts[box_area(parts) > 0]


class GalleryMaker:
    def __init__(self, pictures: Sequence[Seen], titles: Titles) -> None:
        self._views = [each for each in pictures if isinstance(each, SeenView)]
        self._graphics = [each for each in pictures if not isinstance(each, SeenView)]
        self._titles, self._rng = titles, random.Random(0)
        self._by_scene: dict[object, list[SeenView]] = defaultdict(list)
        self._by_kind: dict[str, list[SeenView]] = defaultdict(list)
        for seen in self._views:
            self._by_scene[seen.view.scene.path].append(seen)
            if seen.subject and not seen.view.scene.on_street:
                self._by_kind[seen.subject.kind].append(seen)

    def make(self, rounds: int) -> list[LabelledGallery]:
        """About `rounds` galleries for each item. Shops seldom sell what is barely visible, so such items get fewer."""
        return [
            self._gallery(views, item)
            for views in self._by_scene.values()
            for item in (*views[0].view.scene.items, *_as_set(views[0].view.scene))
            for _ in range(rounds)
            if self._rng.random() < (0.2 if item.kind == "set" else 0.5) + 2 * float(box_area(item.box[None])) ** 0.5
        ]

    def _gallery(self, views: Sequence[SeenView], item: Item) -> LabelledGallery:
        rng, scene = self._rng, views[0].view.scene
        title = rng.choice(self._titles[item.kind])
        framed = [seen for seen in views if seen.subject is item]
        others = [seen for seen in views if seen.subject is not item and seen.view.shown_share(item.box) >= SHOWN]
        chance = rng.random() if framed and item.kind != "set" else 1
        if chance < UNTITLED_SHARE + WRONG_TITLE_SHARE:
            # With no title, or one that fits nothing in sight, only the framing says what is sold.
            wrong = rng.choice(list(self._titles))
            title = rng.choice(self._titles[wrong]) if chance > UNTITLED_SHARE and _lacks(scene, wrong) else title[:0]
            chosen = rng.sample(framed, rng.randint(1, len(framed)))
            wide = [seen for seen in others if seen.subject is None]
            # A detail that happens to feature something else, as a trouser hem does a shoe, is outvoted.
            details = [seen for seen in views if seen.subject and seen.subject is not item and _is_large_in(seen, item)]
            if len(chosen) > 1 and details and rng.random() < DETAIL_SHARE:
                chosen.append(rng.choice(details))
            chosen += rng.sample(wide, min(rng.choice((0, 1, 1, 2)), len(wide)))
        else:
            chosen = rng.sample(framed + others, min(rng.randint(1, 3), len(framed + others)))

        photos = [seen.showing(item) for seen in chosen]
        if not scene.on_street and rng.random() < COLOURWAY_SHARE:
            colourways = rng.choices(self._by_kind[item.kind], k=rng.randint(1, 3))
            photos += [seen.showing(seen.subject) for seen in colourways if seen.subject]
        stray = rng.choice(self._views)
        told_apart = len(photos) > 1 or chance > UNTITLED_SHARE + WRONG_TITLE_SHARE
        if rng.random() < OTHER_PRODUCT_SHARE and told_apart and _is_of_another_product(stray, item.kind):
            photos.append((stray, _NOTHING))
        if rng.random() < GRAPHIC_SHARE:
            photos.append((rng.choice(self._graphics), _NOTHING))
        read = partial(Reading, [seen.evidence for seen, _ in photos], title)
        return LabelledGallery([LabelledPhoto(seen.boxes, truth) for seen, truth in photos], read)


def _is_large_in(seen: SeenView, item: Item) -> bool:
    return bool(box_area(seen.view.place(item.box[None])) > 0.15)


def _as_set(scene: Scene) -> list[Item]:
    """An outfit of just a top and a bottom may as well be sold as a set."""
    clothes = [item for item in scene.items if FAMILY_OF_KIND[item.kind] in CLOTHES]
    is_set = sorted(FAMILY_OF_KIND[item.kind] for item in clothes) == ["lower body", "upper body"]
    return [Item("set", torch.cat([item.parts for item in clothes]))] if is_set else []


def _lacks(scene: Scene, kind: str) -> bool:
    """Whether the scene surely shows nothing that could be taken for this kind."""
    families = {FAMILY_OF_KIND[item.kind] for item in scene.items}
    if families & CLOTHES and (kind == "set" or not scene.complete):
        families |= CLOTHES
    return FAMILY_OF_KIND[kind] not in families


def _is_of_another_product(seen: SeenView, kind: str) -> bool:
    """A shop's photo of trousers counts for a top, though it shows the hem of one."""
    sold = seen.subject and FAMILY_OF_KIND[seen.subject.kind]
    halves = {sold, FAMILY_OF_KIND[kind]} == {"upper body", "lower body"}
    return _lacks(seen.view.scene, kind) or (halves and not seen.view.scene.complete)
