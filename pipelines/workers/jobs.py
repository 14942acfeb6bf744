"""What the driver hands to the workers that run models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mpd_core.design import Design
from pipelines.models.weights import Weights
from pipelines.product_finder import Product
from pipelines.settings import Settings
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import Place
from pipelines.workspace.layout import Workspace


@dataclass(frozen=True)
class Photo:
    """`boxes` has rows of corners. Those that the user `supplied` are never moved, and their `scores` are ignored.

    `sighting` is the shard with what `detect` saw in the photo.
    """

    photo_hash: str
    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    supplied: bool
    sighting: Place | None = None


@dataclass(frozen=True)
class Gallery:
    text: str
    photos: list[Photo]


@dataclass(frozen=True)
class Crop:
    photo_hash: str
    box: list[float]
    sighting: Place | None = None


@dataclass(frozen=True)
class Crowd:
    """Some `products`, by number, that shoppers took together in so many `baskets`."""

    products: list[int]
    baskets: int
    support: float


@dataclass(frozen=True)
class Look:
    """What may become a candidate: `examples` are points in the space of the extractor with this number."""

    extractor: int
    examples: list[int]
    crowd: Crowd | None = None


@dataclass(frozen=True)
class Attribute:
    """An accepted one. `products` has each holder's merchant, id and confirmed photos."""

    attribute_id: str
    name: str
    definition_id: str
    space_id: str
    queries: list[list[float]]
    threshold: float
    allowed: list[str]
    barred: list[str]
    products: list[tuple[str, str, list[str]]]

    @property
    def holders(self) -> list[Product]:
        return [(merchant, product_id) for merchant, product_id, _ in self.products]


@dataclass(frozen=True)
class Decided:
    """`candidates` has the members that each accepted or rejected one had."""

    attributes: list[Attribute]
    candidates: dict[str, list[Product]]


@dataclass(frozen=True)
class Queueing:
    settings: Settings
    points: Place
    descriptors: Cache
    products: Sequence[Place]
    decided: Decided
    looks: Sequence[Look]
    distances: Place
    output: Place


@dataclass(frozen=True)
class Example:
    """A gallery with the true boxes of each photo, or None for a photo that nobody has labelled."""

    gallery: Gallery
    truth: list[list[tuple[float, ...]] | None]

    @property
    def key(self) -> str:
        """From the first photo, so that products that share it are never both trained on and held out."""
        return self.gallery.photos[0].photo_hash[:16]


@dataclass(frozen=True)
class Training:
    workspace: Workspace
    design: Design
    epochs: int | None
    rival: Weights
    train: list[Example]
    validation: list[Example]
    held_out: list[Example]
    output: Place
