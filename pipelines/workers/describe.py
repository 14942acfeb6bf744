"""The patch descriptors' actor."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_area

from attr_core.patches import foreground_patches
from mpd_core.boxes import map_within
from pipelines.batches import batches
from pipelines.models.extractors import DINO_TOKENS, Crops, load_network
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.pixels import crop
from pipelines.models.pretrained import Backbone
from pipelines.models.storage import load_reader
from pipelines.settings import DescribeSettings
from pipelines.workers.jobs import Crop
from pipelines.workers.photos import load_photos
from pipelines.workers.sightings import stored_foregrounds
from pipelines.workspace.layout import Workspace

# The photo's own map is too coarse for a crop that is smaller than this share of it.
LEAST_MAPPED_AREA = 0.1


class DescribeWorker:
    def __init__(self, device: torch.device, workspace: Workspace, settings: DescribeSettings, batch: int) -> None:
        self.workspace, self.settings, self.batch = workspace, settings, batch
        load = cache(partial(load_network, device=device))
        self.networks = [load(each.backbone, each.layer) for each in settings.extractors]
        self.backbone, self.reader = Backbone(device), load_reader(SHIPPED_WEIGHTS, device)

    def _foreground(self, job: Crop, picture: Image.Image, maps: Mapping[str, Tensor]) -> Tensor:
        if job.photo_hash in maps and box_area(box := torch.tensor([job.box])) >= LEAST_MAPPED_AREA:
            return map_within(maps[job.photo_hash], box[0], *DINO_TOKENS)
        return self.reader.foreground(self.backbone([picture], *DINO_TOKENS))[0].cpu()

    @torch.no_grad()
    def __call__(self, jobs: Sequence[Crop]) -> dict[str, Any]:
        """For the extractor of each number: which of a crop's patches were kept, and their descriptors."""
        columns, maps = defaultdict(list), stored_foregrounds(jobs)
        for some in batches(jobs, self.batch):
            photos = load_photos(self.workspace, [each.photo_hash for each in some])
            crops = Crops([crop(photo, each.box) for photo, each in zip(photos, some, strict=True)])
            foreground = torch.stack([self._foreground(*each, maps) for each in zip(some, crops.photos, strict=True)])
            for number, (extractor, network) in enumerate(zip(self.settings.extractors, self.networks, strict=True)):
                kept = foreground_patches(foreground, extractor.grids, self.settings.min_foreground).cpu()
                for descriptors, keep in zip(crops.descriptors(network, extractor).half().cpu(), kept, strict=True):
                    columns[f"patches_{number}"].append(keep.nonzero()[:, 0].short().numpy())
                    columns[f"descriptors_{number}"].append(descriptors[keep].numpy().tobytes())
        return columns
