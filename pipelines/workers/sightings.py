"""What `detect` saw on its one pass of the backbone over a photo. It is stored, so that no later stage repeats it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from pipelines.workers.jobs import Crop, Photo
from pipelines.workspace.cache import read_shard
from pipelines.workspace.files import each_of


def as_stored(values: Tensor) -> bytes:
    return values.half().cpu().numpy().tobytes()


def stored_sightings(jobs: Iterable[Photo | Crop], column: str) -> dict[str, Tensor]:
    """The flat `evidence` or `foreground` of those photos that have it, by hash."""
    held = defaultdict(set)
    for job in jobs:
        if job.sighting:
            held[job.sighting].add(job.photo_hash)
    shards = each_of(list(held), lambda shard: read_shard(shard, list(held[shard]), [column]))
    rows = (row for shard in shards for row in shard.to_pylist())
    return {row["key"]: torch.tensor(np.frombuffer(row[column], np.float16)) for row in rows}
