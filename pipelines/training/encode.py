"""Running the frozen pretrained models over the training data, with the results kept on disk."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from rich.progress import track

from mpd_core.detection import Proposals
from pipelines.batches import batches
from pipelines.workspace.files import atomic

T = TypeVar("T")
R = TypeVar("R")


def encode_cached(file: Path, items: Sequence[T], encode: Callable[[Sequence[T]], Sequence[R]], batch: int) -> list[R]:
    """`encode` over the items, but for those that print the same as one that an earlier call left in `file`."""
    with torch.serialization.safe_globals([Proposals]):
        known: dict[str, R] = torch.load(file) if file.exists() else {}
    if missing := [item for item in items if str(item) not in known]:
        # A batch for each core is a fifth faster than all the cores on one batch. The first sets lazy things up.
        chunks, cores = batches(missing, batch), torch.get_num_threads()
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            results = chain([encode(chunks[0])], pool.map(encode, chunks[1:]))
            for some, found in zip(track(chunks, file.stem), results, strict=True):
                known.update(zip(map(str, some), found, strict=True))
        torch.set_num_threads(cores)
        with atomic(file) as partial:
            torch.save(known, partial)
    return [known[str(item)] for item in items]
