"""Stored galleries, as a gallery model and its measures take them."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor

from mpd_core.detection import box_priors
from mpd_core.metrics import LabelledPhoto
from mpd_core.model import Reading
from pipelines.batches import batches
from pipelines.models.backbones import Backbones
from pipelines.workers.jobs import Example, Gallery
from pipelines.workers.photos import batch_size, load_photo
from pipelines.workspace.layout import Workspace

GALLERIES_AT_ONCE = 16


def boxes_of(gallery: Gallery) -> list[Tensor]:
    return [torch.tensor(photo.boxes, dtype=torch.float32) for photo in gallery.photos]


def priors_of(gallery: Gallery) -> list[Tensor]:
    return [box_priors(torch.tensor(photo.scores).float()) * (not photo.supplied) for photo in gallery.photos]


def labelled_photos(example: Example) -> list[LabelledPhoto]:
    truths = [None if truth is None else torch.tensor(truth).view(-1, 4) for truth in example.truth]
    return [LabelledPhoto(*photo) for photo in zip(boxes_of(example.gallery), truths, strict=True)]


def read_galleries(backbones: Backbones, workspace: Workspace, galleries: Sequence[Gallery]) -> list[Reading]:
    hashes = [photo.photo_hash for gallery in galleries for photo in gallery.photos]
    photos = list(zip(hashes, (boxes for gallery in galleries for boxes in boxes_of(gallery)), strict=True))
    rows = (
        each
        for some in batches(photos, batch_size(next(backbones.parameters()).device))
        for each in backbones.read_photos(
            [load_photo(workspace, name) for name, _ in some], [boxes for _, boxes in some]
        )
    )
    titles = backbones.read_titles([gallery.text for gallery in galleries])
    return [Reading(list(islice(rows, len(each.photos))), title) for each, title in zip(galleries, titles, strict=True)]
