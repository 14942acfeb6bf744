"""The training pictures with their tokens, and the evidence that a trained photo reader finds in them."""

import random
import zlib
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import dropout
from torchvision.ops import box_iou

from mpd_core.detection import Proposals
from mpd_core.edges import EdgeFitter
from mpd_core.evidence import HEADS, PhotoReader, box_evidence
from mpd_core.fitting import fit_edge_fitter, fit_garment_head, fit_probe
from mpd_core.garments import TOKEN_GRID, GarmentHead, find_garments
from pipelines.models.detectors import load_detector
from pipelines.models.pixels import mean_colours
from pipelines.models.pretrained import Backbone
from pipelines.photos.decode import decode
from pipelines.settings import DetectSettings
from pipelines.training.encode import encode_cached
from pipelines.training.galleries import Seen, SeenView
from pipelines.training.graphics import Graphic
from pipelines.training.sources import Scene, read_scenes
from pipelines.training.views import WHOLE, View, views_of, wide_views

CPU = torch.device("cpu")
GRAPHICS = 360
# Each photo falls in one of these lots. One chooses the epoch, and one is only ever measured.
LOTS = 14
VALIDATION_LOT, TEST_LOT = 0, 1
TRAINING_LOTS = range(2, LOTS)
HEAD_EPOCHS = 12
MOST_CHANNELS_LOST = 0.3
ROUGH_IOU = 0.4

Picture = View | Graphic


def _lot(picture: Picture) -> int:
    return (zlib.crc32(picture.scene.path.name.encode()) if isinstance(picture, View) else picture.seed) % LOTS


class Dataset:
    def __init__(self, data: Path, cache: Path) -> None:
        rng, backbone = random.Random(0), Backbone(CPU)
        self.scenes = _scenes(data, cache)
        self.pictures: list[Picture] = [view for scene in self.scenes for view in views_of(scene, rng)]
        self.pictures += [view for scene in self.scenes for view in wide_views(scene, rng)]
        self.pictures += map(Graphic, range(GRAPHICS))

        def encode(some: Sequence[Picture]) -> list[Tensor]:
            return list(backbone([picture.photo() for picture in some], *TOKEN_GRID).half())

        self.tokens = encode_cached(cache / "tokens.pt", self.pictures, encode, 4)

    def _of_lots(self, lots: Sequence[int]) -> list[tuple[Picture, Tensor]]:
        return [pair for pair in zip(self.pictures, self.tokens, strict=True) if _lot(pair[0]) in lots]

    def fit_reader(self) -> PhotoReader:
        """Each head learns from its own share of the photos."""
        reader = PhotoReader().eval()
        for number, head in enumerate(reader.heads):
            assert isinstance(head, GarmentHead)
            pictures, tokens = zip(*self._of_lots(TRAINING_LOTS[number::HEADS]), strict=True)
            fit_garment_head(head, tokens, [picture.head_targets() for picture in pictures], HEAD_EPOCHS)
        views = [(view, tokens) for view, tokens in self._of_lots(TRAINING_LOTS) if isinstance(view, View)]
        targets = [view.foreground_targets() for view, _ in views]
        fit_probe(reader.foreground_probe, [tokens for _, tokens in views], targets, 2)
        return reader

    def seen(self, reader: PhotoReader, lots: Sequence[int]) -> list[Seen]:
        return [_see(reader, picture, tokens) for picture, tokens in self._of_lots(lots)]


def train_edge_fitter(seen: Sequence[Seen]) -> EdgeFitter:
    """Each box that roughly fits something in a street photo learns the way to it."""
    examples = []
    for each in seen:
        if isinstance(each, SeenView) and each.view.scene.on_street:
            truth = torch.cat(
                [each.view.item_boxes(), *(each.view.place(item.parts) for item in each.view.scene.items)]
            )
            iou, nearest = box_iou(each.boxes, truth).nan_to_num().max(1)
            near = iou > ROUGH_IOU
            examples.append((each.boxes[near], each.evidence[near], truth[nearest[near]]))
    fitter = EdgeFitter()
    boxes, rows, truth = map(torch.cat, zip(*examples, strict=True))
    fit_edge_fitter(fitter, boxes, rows, truth)
    return fitter


def _scenes(data: Path, cache: Path) -> list[Scene]:
    detector = load_detector(DetectSettings(), CPU)

    def detect(name: str, paths: Sequence[Path]) -> list[Proposals]:
        return encode_cached(
            cache / f"boxes-{name}.pt", paths, lambda some: detector([decode(path.read_bytes()) for path in some]), 4
        )

    return read_scenes(data, detect)


def _see(reader: PhotoReader, picture: Picture, tokens: Tensor) -> Seen:
    """The graph must learn how the heads err on a new shop, not how well they know their own photos.

    So a training picture goes only to heads that never saw it, and with some of its channels lost.
    """
    tokens, lot = tokens.float()[None], _lot(picture)
    heads = [
        head
        for number, head in enumerate(reader.heads)
        if isinstance(head, GarmentHead) and lot not in TRAINING_LOTS[number::HEADS]
    ]
    lost = MOST_CHANNELS_LOST * float(torch.rand(())) if lot in TRAINING_LOTS else 0
    (garments,) = find_garments(heads, tokens * dropout(torch.ones(tokens.shape[-1]), lost))
    (colours,) = mean_colours([picture.photo()], *TOKEN_GRID)
    detected = picture.proposals() if isinstance(picture, View) else WHOLE[None]
    boxes = torch.cat([garments.proposals().boxes, detected])
    evidence = box_evidence(tokens[0], colours, garments, reader.foreground(tokens)[0], boxes).half()
    return SeenView(boxes, evidence, picture) if isinstance(picture, View) else Seen(boxes, evidence)
