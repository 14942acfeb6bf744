"""Real patch descriptors in any number: DINOv2 on the public photos, under varied crops and flips."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor

from attr_core.grids import PAPER_GRIDS
from attr_core.patches import pool_patches
from attr_core.space import fit_space
from pipelines.errors import PhotoError
from pipelines.models.extractors import DINO_TOKENS
from pipelines.models.pixels import crop
from pipelines.models.pretrained import Backbone
from pipelines.photos.decode import decode
from pipelines.training.encode import encode_cached

PATCHES, DIMENSIONS = 60, 128


@dataclass(frozen=True)
class _View:
    file: Path
    turn: int

    def photo(self) -> Image.Image:
        rng = random.Random(f"{self.file.name} {self.turn}")
        box = [*(rng.uniform(0, 0.3) for _ in "xy"), *(rng.uniform(0.7, 1) for _ in "xy")]
        photo = crop(decode(self.file.read_bytes()), box)
        return ImageOps.mirror(photo) if self.turn % 2 else photo


def _photos(data: Path) -> list[Path]:
    whole = []
    for file in sorted(data.rglob("*.jpg")):
        with suppress(PhotoError):
            decode(file.read_bytes())
            whole.append(file)
    return random.Random(0).sample(whole, len(whole))


def descriptors(data: Path, scratch: Path, count: int) -> Tensor:
    """Whitened unit vectors, as the join takes them."""
    files, backbone = _photos(data), Backbone(torch.device("cpu"))
    views = [_View(files[number % len(files)], number // len(files)) for number in range(-(-count // PATCHES))]

    def encode(some: Sequence[_View]) -> list[Tensor]:
        tokens = backbone([view.photo() for view in some], *DINO_TOKENS)
        return list(pool_patches(tokens, PAPER_GRIDS)[:, 1:].half())

    with torch.no_grad():
        raw = torch.cat(encode_cached(scratch / "descriptors.pt", views, encode, 4))[:count]
    space = fit_space(raw[:: max(1, count // 100_000)], DIMENSIONS)
    return torch.cat([space.project(some).half() for some in raw.split(100_000)])
