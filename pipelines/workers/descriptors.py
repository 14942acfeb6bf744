"""Reading what `describe` stored."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from attr_core.space import Space
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import on_disk
from pipelines.workspace.layout import Workspace


def stored_patches(cache: Cache, extractor: int, keys: Collection[str]) -> dict[str, Tensor]:
    """The numbers of the patches that each crop kept. The first is the whole crop."""
    column = f"patches_{extractor}"
    rows = (row for shard in cache.shards(keys, [column]) for row in shard.to_pylist())
    return {row["key"]: torch.tensor(row[column], dtype=torch.int16) for row in rows}


def stored_descriptors(cache: Cache, extractor: int, keys: Collection[str]) -> Iterator[tuple[str, Tensor]]:
    """Each crop's (patches, channels), in no set order."""
    patches, descriptors = f"patches_{extractor}", f"descriptors_{extractor}"
    for shard in cache.shards(keys, [patches, descriptors]):
        for row in shard.to_pylist():
            yield row["key"], torch.tensor(np.frombuffer(row[descriptors], np.float16)).view(len(row[patches]), -1)


def load_space(workspace: Workspace, space_id: str) -> Space:
    return Space(**load_file(on_disk(workspace.space(space_id))))


@dataclass(frozen=True)
class Patches:
    """A row for each crop: its patches' `numbers` and `vectors`, filled up with its last, and how many it has."""

    keys: list[str]
    numbers: Tensor
    vectors: Tensor
    counts: Tensor


def projected_patches(cache: Cache, extractor: int, keys: Collection[str], space: Space) -> Patches:
    """Of those crops that have been described, in the order of their keys."""
    kept = dict(sorted(stored_patches(cache, extractor, keys).items()))
    counts = torch.tensor(list(map(len, kept.values())), dtype=torch.long)
    places = torch.arange(max(counts.tolist(), default=1)).minimum(counts[:, None] - 1)
    numbers, vectors = torch.empty_like(places), torch.empty(*places.shape, space.projection.shape[1])
    row_of = {key: row for row, key in enumerate(kept)}
    for key, descriptors in stored_descriptors(cache, extractor, kept):
        row = row_of[key]
        # Rounded as the join's points are, so that a candidate's distances come out the same.
        numbers[row], vectors[row] = kept[key][places[row]], space.project(descriptors).half()[places[row]]
    return Patches(list(kept), numbers, vectors, counts)
