"""The detector's actor."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from mpd_core.detection import Proposals, keep_proposals
from mpd_core.garments import TOKEN_GRID
from mpd_core.packshots import SIDE, lone_garment
from pipelines.batches import batches
from pipelines.models.detectors import load_detector
from pipelines.models.pixels import to_pixels
from pipelines.models.pretrained import Backbone
from pipelines.models.storage import shipped_reader
from pipelines.settings import DetectSettings
from pipelines.tables import CORNERS
from pipelines.workers.photos import batch_size, load_photo
from pipelines.workspace.layout import Workspace

DECIMALS = 4


class DetectWorker:
    def __init__(self, device: torch.device, workspace: Workspace, settings: DetectSettings) -> None:
        self.workspace = workspace
        self.batch = batch_size(device)
        self.detector = load_detector(settings, device)
        self.garment_head = (Backbone(device), shipped_reader(device)) if settings.garment_boxes else None
        # Whoever names a detector or words for it wants it to see every photo.
        self.skips_packshots = settings.model == DetectSettings().model and not settings.extra_vocabulary

    def _propose(self, photos: Sequence[Image.Image]) -> list[Proposals]:
        if not self.garment_head:
            return self.detector(photos)
        backbone, reader = self.garment_head
        seen = [garments.proposals() for garments in reader.garments(backbone(photos, *TOKEN_GRID))]
        lone = [
            lone_garment(*photo) if self.skips_packshots else None
            for photo in zip(to_pixels(photos, SIDE, SIDE), seen, strict=True)
        ]
        others = [photo for photo, outline in zip(photos, lone, strict=True) if not outline]
        detected = iter(self.detector(others) if others else [])
        return [
            keep_proposals(outline, min_score=0, max_boxes=2) if outline else own + next(detected)
            for own, outline in zip(seen, lone, strict=True)
        ]

    def __call__(self, hashes: Sequence[str]) -> dict[str, Any]:
        found = [
            proposals
            for some in batches(hashes, self.batch)
            for proposals in self._propose([load_photo(self.workspace, photo_hash) for photo_hash in some])
        ]
        boxes = [proposals.boxes.double().numpy().round(DECIMALS) for proposals in found]
        return {
            **{corner: [each[:, index] for each in boxes] for index, corner in enumerate(CORNERS)},
            "label": [proposals.labels for proposals in found],
            "score": [proposals.scores.double().numpy().round(DECIMALS) for proposals in found],
        }
