"""Discovery inside a set of products that shoppers take together."""

import random
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

SHORTLIST = 48
YARDSTICK_PRODUCTS = 128
YARDSTICK_QUANTILE = 0.8
CHANCE_SETS = 100
CHANCE_QUANTILE = 0.95


class LookFinder:
    """`patches_of` gives a product's points, and `products` are one of each style."""

    def __init__(self, points: Tensor, patches_of: Callable[[int], Tensor], products: Sequence[int]) -> None:
        self._points, self._patches_of, self._products = points, patches_of, products
        some = random.Random(0).sample(products, min(YARDSTICK_PRODUCTS, len(products)))
        self._yardstick = [points[patches_of(product)].float() for product in some]
        self._by_chance = cache(self._chance_likeness)

    def find(self, products: Sequence[int]) -> tuple[Tensor, float]:
        """The patch of each product that shows what they share, and by how much that beats chance."""
        examples, likeness = self._shared(products)
        return examples, likeness - self._by_chance(len(products))

    def _shared(self, products: Sequence[int]) -> tuple[Tensor, float]:
        patches = [self._patches_of(product) for product in products]
        vectors = self._points[torch.cat(patches)].float()
        nearest = [(vectors @ self._points[own].float().T).max(1) for own in patches]
        weakest, shortlist = torch.stack([each.values for each in nearest]).amin(0).topk(min(SHORTLIST, len(vectors)))
        # Any products share a plain sleeve. What counts is what the rest of the catalog lacks.
        listed = vectors[shortlist].T
        usual = torch.stack([(other @ listed).amax(0) for other in self._yardstick]).quantile(YARDSTICK_QUANTILE, dim=0)
        likeness, place = (weakest - usual).max(0)
        examples = [own[each.indices[shortlist[place]]] for own, each in zip(patches, nearest, strict=True)]
        return torch.stack(examples), float(likeness)

    def _chance_likeness(self, size: int) -> float:
        """What few sets of this many products reach when they are drawn at random."""
        rng = random.Random(1)
        likenesses = [self._shared(rng.sample(self._products, size))[1] for _ in range(CHANCE_SETS)]
        return float(torch.tensor(likenesses).quantile(CHANCE_QUANTILE))
