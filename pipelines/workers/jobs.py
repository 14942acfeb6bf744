"""What the driver hands to the model actors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Gallery:
    """A product's text, and each of its photos' hash and boxes, as rows of corners and the detector's score."""

    text: str
    photos: list[tuple[str, NDArray[np.float64]]]


@dataclass(frozen=True)
class Crop:
    photo_hash: str
    box: list[float]
