"""From pictures to the tensors that models take."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import normalize

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


def to_pixels(photos: Sequence[Image.Image], width: int, height: int) -> Tensor:
    """A (photos, 3, height, width) batch with values from 0 to 1."""
    resized = [np.asarray(photo.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)) for photo in photos]
    return torch.from_numpy(np.stack(resized)).permute(0, 3, 1, 2) / 255


def as_imagenet(pixels: Tensor) -> Tensor:
    normalised: Tensor = normalize(pixels, _IMAGENET_MEAN, _IMAGENET_STD)
    return normalised


def mean_colours(photos: Sequence[Image.Image], rows: int, columns: int) -> Tensor:
    return to_pixels(photos, columns, rows).permute(0, 2, 3, 1)


def crop(photo: Image.Image, box: Sequence[float]) -> Image.Image:
    """The part of a photo inside a box of fractions, never less than a pixel."""
    left, top = min(int(box[0] * photo.width), photo.width - 1), min(int(box[1] * photo.height), photo.height - 1)
    right, bottom = round(box[2] * photo.width), round(box[3] * photo.height)
    return photo.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
