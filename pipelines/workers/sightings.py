"""What `detect` saw on its one pass of the backbone over a photo. It is stored, so that no later stage repeats it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mpd_core.garments import TOKEN_GRID
from pipelines.tables import CORNERS
from pipelines.workers.jobs import Crop, Photo
from pipelines.workspace.cache import read_shard
from pipelines.workspace.files import each_of


def as_stored(values: Tensor) -> bytes:
    return values.half().cpu().numpy().tobytes()


def _rows(jobs: Sequence[Photo | Crop], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    held = defaultdict(set)
    for job in jobs:
        if job.sighting:
            held[job.sighting].add(job.photo_hash)
    shards = each_of(list(held), lambda shard: read_shard(shard, list(held[shard]), columns))
    return {row["key"]: row for shard in shards for row in shard.to_pylist()}


def _values(stored: bytes) -> Tensor:
    return torch.tensor(np.frombuffer(stored, np.float16)).float()


def stored_foregrounds(crops: Sequence[Crop]) -> dict[str, Tensor]:
    """The maps of those photos that have one, by hash."""
    return {key: _values(row["foreground"]).view(TOKEN_GRID) for key, row in _rows(crops, ["foreground"]).items()}


def stored_evidence(photos: Sequence[Photo]) -> dict[int, Tensor]:
    """By the photo's place. Another machine may since have stored other boxes for it, and then there is none."""
    rows = _rows(photos, ["evidence", *CORNERS])
    return {
        number: _values(row["evidence"]).view(len(photo.boxes), -1)
        for number, photo in enumerate(photos)
        if photo.sighting
        and (row := rows[photo.photo_hash])
        and [row[each] for each in CORNERS] == photo.boxes.T.tolist()
    }
