"""The patch descriptors' actor."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch

from attr_core.patches import foreground_patches
from pipelines.batches import batches
from pipelines.models.extractors import Crops, load_network
from pipelines.models.names import BACKBONE
from pipelines.models.pixels import crop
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
        load = cache(partial(load_network, device=device))
        self.networks = [load(each.backbone, each.layer) for each in settings.extractors]
        self.backbone = load(BACKBONE, None)
        self.reader = shipped_reader(device)

    @torch.no_grad()
    def __call__(self, jobs: Sequence[Crop]) -> dict[str, Any]:
        """For the extractor of each number: which of a crop's patches were kept, and their descriptors."""
        columns = defaultdict(list)
        for some in batches(jobs, self.batch):
            crops = Crops([crop(load_photo(self.workspace, each.photo_hash), each.box) for each in some])
            foreground = self.reader.foreground(crops.tokens(self.backbone))
            for number, (extractor, network) in enumerate(zip(self.settings.extractors, self.networks, strict=True)):
                kept = foreground_patches(foreground, extractor.grids, self.settings.min_foreground).cpu()
                for descriptors, keep in zip(crops.descriptors(network, extractor).half().cpu(), kept, strict=True):
                    columns[f"patches_{number}"].append(keep.nonzero()[:, 0].short().numpy())
                    columns[f"descriptors_{number}"].append(descriptors[keep].numpy().tobytes())
        return columns
