"""Running the frozen pretrained models over the training data, with the results kept on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from rich.progress import track

from mpd_core.detection import Proposals
from pipelines.batches import batches
from pipelines.workspace.files import atomic, fingerprint

T = TypeVar("T")
R = TypeVar("R")


def encode_cached(stem: Path, items: Sequence[T], encode: Callable[[Sequence[T]], Sequence[R]], batch: int) -> list[R]:
    """`encode` over all the items, unless an earlier call left the answer for items that print the same."""
    file = stem.with_name(f"{stem.name}-{fingerprint(list(map(str, items)))}.pt")
    if not file.exists():
        results = [result for some in track(batches(items, batch), stem.name) for result in encode(some)]
        with atomic(file) as partial:
            torch.save(results, partial)
    with torch.serialization.safe_globals([Proposals]):
        return list(torch.load(file))
