"""Choosing the patches, each from another style, that stand for a cluster."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

EXAMPLES = 24
STYLES_PER_EXAMPLE = 12
SAME_DIRECTION = 0.9
_PRODUCTS_AT_ONCE = 1 << 22


def example_count(styles: int, fewest: int) -> int:
    """A small catalog has few products of any one look."""
    return min(EXAMPLES, styles, max(fewest, styles // STYLES_PER_EXAMPLE))


def central_examples(cluster: Tensor, points: Tensor, styles: Tensor) -> Tensor:
    """The patches nearest to the cluster's centre."""
    vectors = points[cluster].float()
    central = cluster[(vectors @ vectors.mean(0)).argsort(descending=True, stable=True)]
    _, firsts = np.unique(styles[central].numpy(), return_index=True)
    return central[torch.from_numpy(np.sort(firsts)[:EXAMPLES])]


@dataclass(frozen=True)
class Sample:
    """Some crops: their `points` as (crops, patches), those points' `vectors`, and each crop's style from 0."""

    points: Tensor
    vectors: Tensor
    styles: Tensor

    def best_patches(self, directions: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """For each direction, the best patch of each of the `count` best styles: its crop, and its place there."""
        blocks = self.vectors.split(max(1, _PRODUCTS_AT_ONCE // (self.vectors.shape[1] * len(directions))))
        scores = torch.cat([(block @ directions.T).amax(1) for block in blocks])
        of_crop = self.styles[:, None].expand_as(scores)
        of_style = torch.full_like(scores, -2).scatter_reduce_(0, of_crop, scores, "amax")
        crops = scores.masked_fill(scores < of_style.gather(0, of_crop), -2).topk(count, dim=0).indices.T
        places = [(self.vectors[some] @ direction).argmax(1) for some, direction in zip(crops, directions, strict=True)]
        return crops, torch.stack(places)


def refine(sample: Sample, centres: Tensor, count: int) -> Tensor:
    """The `count` points that fit each cluster's centre best. Centres that lead to the same look give it once."""
    crops, places = sample.best_patches(centres, count)
    directions = normalize(sample.vectors[crops, places].mean(1))
    distinct = ~((directions @ directions.T).tril(-1) > SAME_DIRECTION).any(1)
    return sample.points[crops[distinct].cpu(), places[distinct].cpu()]
