"""The PDFS actor."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch

from mpd_core.decision import choose_main, weigh
from mpd_core.evidence import TOKEN_GRID
from pipelines.batches import batches
from pipelines.models.pretrained import Backbone, TitleEncoder, main_product_model, mean_colours
from pipelines.workers.jobs import Gallery
from pipelines.workers.photos import batch_size, load_photo
from pipelines.workspace.layout import Workspace


class SelectWorker:
    def __init__(self, device: torch.device, workspace: Workspace) -> None:
        self.workspace = workspace
        self.batch = batch_size(device)
        self.backbone = Backbone(device)
        self.title_encoder = TitleEncoder(device)
        self.model = main_product_model(device)

    def __call__(self, galleries: Sequence[Gallery]) -> dict[str, Any]:
        evidence = []
        for some in batches([photo for gallery in galleries for photo in gallery.photos], self.batch):
            photos = [load_photo(self.workspace, photo_hash) for photo_hash, _ in some]
            tokens, colours = self.backbone(photos, *TOKEN_GRID), mean_colours(photos, *TOKEN_GRID)
            evidence += self.model.evidence(tokens, colours, [torch.tensor(found[:, :4]) for _, found in some])

        remaining = iter(evidence)
        columns: dict[str, list[Any]] = {"main_score": [], "is_main": []}
        for gallery, title in zip(galleries, self.title_encoder([each.text for each in galleries]), strict=True):
            scores = self.model.score_gallery(list(islice(remaining, len(gallery.photos))), title)
            boxes = [torch.tensor(found) for _, found in gallery.photos]
            scores = [weigh(each, found[:, 4]) for each, found in zip(scores, boxes, strict=True)]
            chosen = choose_main([found[:, :4] for found in boxes], scores)
            columns["main_score"].append(torch.cat(scores).double().numpy().round(6))
            columns["is_main"].append(torch.cat(chosen).tolist())
        return columns
