"""The patch descriptors' actor."""

from collections.abc import Sequence
from typing import Any

import torch

from attr_core.grids import TOKEN_GRID
from attr_core.patches import foreground_patches, pool_patches
from pipelines.batches import batches
from pipelines.models.pixels import crop
from pipelines.models.pretrained import Backbone
from pipelines.models.storage import shipped_reader
from pipelines.settings import DescribeSettings
from pipelines.workers.jobs import Crop
from pipelines.workers.photos import batch_size, load_photo
from pipelines.workspace.layout import Workspace


class DescribeWorker:
    def __init__(self, device: torch.device, workspace: Workspace, settings: DescribeSettings) -> None:
        self.workspace = workspace
        self.settings = settings
        self.batch = batch_size(device)
        self.backbone = Backbone(device)
        self.reader = shipped_reader(device)

    def __call__(self, crops: Sequence[Crop]) -> dict[str, Any]:
        columns: dict[str, list[Any]] = {"patches": [], "descriptors": []}
        for some in batches(crops, self.batch):
            photos = [crop(load_photo(self.workspace, each.photo_hash), each.box) for each in some]
            tokens = self.backbone(photos, *TOKEN_GRID)
            kept = foreground_patches(self.reader.foreground(tokens), self.settings.min_foreground)
            for descriptors, keep in zip(pool_patches(tokens).half().cpu(), kept.cpu(), strict=True):
                columns["patches"].append(keep.nonzero()[:, 0].byte().numpy())
                columns["descriptors"].append(descriptors[keep].numpy().tobytes())
        return columns
