"""The detector's actor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mpd_core.detection import Proposals, whole_photo
from mpd_core.garments import TOKEN_GRID, Garments
from mpd_core.packshots import SIDE, lone_garment
from pipelines.batches import batches
from pipelines.models.detectors import load_detector
from pipelines.models.pixels import mean_colours, to_pixels
from pipelines.models.pretrained import Backbone
from pipelines.models.storage import load_reader
from pipelines.models.weights import Weights
from pipelines.settings import DetectSettings
from pipelines.tables import CORNERS
from pipelines.workers.photos import load_photos
from pipelines.workers.sightings import as_stored
from pipelines.workspace.layout import Workspace

DECIMALS = 4


class DetectWorker:
    def __init__(
        self, device: torch.device, workspace: Workspace, settings: DetectSettings, weights: Weights, batch: int
    ) -> None:
        self.workspace, self.settings, self.batch = workspace, settings, batch
        self.detector = load_detector(settings, device)
        self.backbone, self.reader = Backbone(device), load_reader(weights, device)
        # Whoever names a detector or words for it wants it to see every photo.
        self.may_skip = settings.model == DetectSettings().model and not settings.extra_vocabulary

    def _propose(self, photos: Sequence[Image.Image], garments: Sequence[Garments]) -> list[Proposals]:
        alone = [
            _without_detector(*photo) if self.may_skip else None
            for photo in zip(to_pixels(photos, SIDE, SIDE), garments, strict=True)
        ]
        others = [photo for photo, found in zip(photos, alone, strict=True) if not found]
        detected = iter(self.detector(others) if others else [])
        return [found or seen.proposals() + next(detected) for seen, found in zip(garments, alone, strict=True)]

    def _rows(self, photos: Sequence[Image.Image]) -> list[dict[str, Any]]:
        if not self.settings.garment_boxes:
            return list(map(_row, self.detector(photos)))
        tokens = self.backbone(photos, *TOKEN_GRID)
        garments = self.reader.garments(tokens)
        rows = list(map(_row, self._propose(photos, garments)))
        boxes = [torch.tensor(np.stack([row[corner] for corner in CORNERS], axis=1)).float() for row in rows]
        evidence = self.reader.evidence(tokens, mean_colours(photos, *TOKEN_GRID), boxes, garments)
        return [
            row | {"evidence": as_stored(of_boxes), "foreground": as_stored(foreground)}
            for row, of_boxes, foreground in zip(rows, evidence, self.reader.foreground(tokens), strict=True)
        ]

    @torch.no_grad()
    def __call__(self, hashes: Sequence[str]) -> dict[str, Any]:
        rows = [row for some in batches(hashes, self.batch) for row in self._rows(load_photos(self.workspace, some))]
        return {column: [row[column] for row in rows] for column in rows[0]}


def _without_detector(pixels: Tensor, garments: Garments) -> Proposals | None:
    if outline := lone_garment(pixels, seen := garments.proposals()):
        return outline + whole_photo()
    return seen + whole_photo() if garments.is_sure() else None


def _row(proposals: Proposals) -> dict[str, Any]:
    corners = dict(zip(CORNERS, proposals.boxes.double().numpy().round(DECIMALS).T, strict=True))
    return corners | {"label": proposals.labels, "score": proposals.scores.double().numpy().round(DECIMALS)}
