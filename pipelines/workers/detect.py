"""The detector's actor."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from mpd_core.detection import Proposals
from mpd_core.garments import TOKEN_GRID
from pipelines.batches import batches
from pipelines.models.detectors import load_detector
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

    def _propose(self, photos: Sequence[Image.Image]) -> list[Proposals]:
        found = self.detector(photos)
        if not self.garment_head:
            return found
        backbone, reader = self.garment_head
        garments = reader.garments(backbone(photos, *TOKEN_GRID))
        return [own.proposals() + detected for own, detected in zip(garments, found, strict=True)]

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
