"""The actor that chooses main boxes."""

from collections.abc import Sequence
from typing import Any

import torch

from pipelines.models.storage import load_backbones, load_model
from pipelines.models.weights import Weights
from pipelines.tables import CORNERS
from pipelines.workers.choose import choose
from pipelines.workers.galleries import read_galleries
from pipelines.workers.jobs import Gallery
from pipelines.workspace.layout import Workspace

DECIMALS = 6


class SelectWorker:
    def __init__(self, device: torch.device, workspace: Workspace, weights: Weights, batch: int) -> None:
        self.workspace, self.batch = workspace, batch
        self.backbones = load_backbones(weights, device)
        self.model = load_model(weights, device)

    @torch.no_grad()
    def __call__(self, galleries: Sequence[Gallery]) -> dict[str, Any]:
        readings = read_galleries(self.backbones, self.workspace, galleries, self.batch)
        decisions = [
            choose(self.backbones, self.model, self.workspace, *each) for each in zip(galleries, readings, strict=True)
        ]
        fitted = [torch.cat(each.main_boxes).double().numpy().round(DECIMALS) for each in decisions]
        return {
            **{corner: [each[:, index] for each in fitted] for index, corner in enumerate(CORNERS)},
            "main_score": [torch.cat(each.scores).double().numpy().round(DECIMALS) for each in decisions],
            "is_main": [torch.cat(each.is_main).tolist() for each in decisions],
            "confidence": [round(each.confidence, DECIMALS) for each in decisions],
            "photos": [len(each.is_main) for each in decisions],
            "photos_with_product": [sum(bool(photo.any()) for photo in each.is_main) for each in decisions],
        }
