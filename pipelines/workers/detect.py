"""The detector's actor."""

from collections.abc import Sequence
from typing import Any

import torch

from pipelines.batches import batches
from pipelines.models.pretrained import Detector
from pipelines.settings import DetectSettings
from pipelines.tables import CORNERS
from pipelines.workers.photos import batch_size, load_photo
from pipelines.workspace.layout import Workspace

DECIMALS = 4


class DetectWorker:
    def __init__(self, device: torch.device, workspace: Workspace, settings: DetectSettings) -> None:
        self.workspace = workspace
        self.batch = batch_size(device)
        self.detector = Detector(settings, device)

    def __call__(self, hashes: Sequence[str]) -> dict[str, Any]:
        found = [
            proposals
            for some in batches(hashes, self.batch)
            for proposals in self.detector([load_photo(self.workspace, photo_hash) for photo_hash in some])
        ]
        boxes = [proposals.boxes.double().numpy().round(DECIMALS) for proposals in found]
        return {
            **{corner: [each[:, index] for each in boxes] for index, corner in enumerate(CORNERS)},
            "label": [proposals.labels for proposals in found],
            "score": [proposals.scores.double().numpy().round(DECIMALS) for proposals in found],
        }
