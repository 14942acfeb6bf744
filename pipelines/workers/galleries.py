"""Stored galleries, as a gallery model and its measures take them."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor

from mpd_core.detection import box_priors
from mpd_core.metrics import LabelledPhoto
from mpd_core.model import Reading
from pipelines.batches import batches
from pipelines.cluster.planning import CPU_BATCH
from pipelines.models.backbones import Backbones
from pipelines.workers.jobs import Example, Gallery
from pipelines.workers.photos import load_photos
from pipelines.workers.sightings import stored_evidence
from pipelines.workspace.layout import Workspace

GALLERIES_AT_ONCE = 16


def boxes_of(gallery: Gallery) -> list[Tensor]:
    return [torch.tensor(photo.boxes, dtype=torch.float32) for photo in gallery.photos]


def priors_of(gallery: Gallery) -> list[Tensor]:
    return [box_priors(torch.tensor(photo.scores).float()) * (not photo.supplied) for photo in gallery.photos]


def labelled_photos(example: Example) -> list[LabelledPhoto]:
    truths = [None if truth is None else torch.tensor(truth).view(-1, 4) for truth in example.truth]
    return [LabelledPhoto(*photo) for photo in zip(boxes_of(example.gallery), truths, strict=True)]


def read_galleries(
    backbones: Backbones, workspace: Workspace, galleries: Sequence[Gallery], batch: int = CPU_BATCH
) -> list[Reading]:
    photos = [photo for gallery in galleries for photo in gallery.photos]
    boxes, rows = [each for gallery in galleries for each in boxes_of(gallery)], stored_evidence(photos)
    for some in batches([number for number in range(len(photos)) if number not in rows], batch):
        pictures = load_photos(workspace, [photos[number].photo_hash for number in some])
        rows.update(zip(some, backbones.read_photos(pictures, [boxes[number] for number in some]), strict=True))
    titles = backbones.read_titles([gallery.text for gallery in galleries])
    in_order = (rows[number].to(titles[0].device) for number in range(len(photos)))
    return [
        Reading(list(islice(in_order, len(each.photos))), title) for each, title in zip(galleries, titles, strict=True)
    ]
