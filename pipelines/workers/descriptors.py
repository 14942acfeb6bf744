"""Reading what `describe` stored."""

from collections.abc import Collection, Iterator

import numpy as np
import torch
from torch import Tensor

from pipelines.workspace.cache import Cache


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
