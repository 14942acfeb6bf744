"""The space in which patches are compared: whitened, so that texture counts beside colour and shape."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Added to each variance, as a share of the largest: a small catalog's weakest directions are only noise.
VARIANCE_FLOOR = 1e-3


@dataclass(frozen=True)
class Space:
    mean: Tensor
    projection: Tensor

    def project(self, descriptors: Tensor) -> Tensor:
        """Unit vectors."""
        return normalize((descriptors.to(self.mean) - self.mean) @ self.projection, dim=-1)


def supported_dimensions(products: int) -> int:
    """Past this many, a catalog's directions tell single products apart, and whitening would magnify those."""
    return round(4 * math.sqrt(products))


def fit_space(sample: Tensor, dimensions: int) -> Space:
    mean = sample.float().mean(0)
    centred = sample.float() - mean
    variances, axes = torch.linalg.eigh((centred.T @ centred).double() / len(sample))
    variances, axes = variances[-dimensions:].clamp(min=0), axes[:, -dimensions:]
    # An axis's sign is arbitrary, and would otherwise differ between linear-algebra libraries.
    axes = axes * axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()
    return Space(mean, (axes / (variances + VARIANCE_FLOOR * variances[-1] + 1e-12).sqrt()).float().contiguous())


def distance(similarity: Tensor) -> Tensor:
    """The Euclidean distance between unit vectors, from their dot product."""
    return (2 - 2 * similarity).clamp(min=0).sqrt()
