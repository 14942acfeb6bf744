"""The task that looks for a shared look in each set of products that shoppers take together."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from attr_core.crowd import LookFinder
from attr_core.itemsets import frequent_itemsets
from pipelines.settings import Settings
from pipelines.workers.jobs import Crowd, Look
from pipelines.workers.points import Joined, Points
from pipelines.workspace.files import Place

CROPS_PER_PRODUCT = 4


@dataclass(frozen=True)
class _Patches:
    """Each product's points in one space."""

    joined: Joined
    points: Points

    def __call__(self, product: int) -> Tensor:
        rows = self.joined.crops.slice(self.joined.product_rows[product], CROPS_PER_PRODUCT)
        crops = rows["crop"].to_numpy()[rows["product"].to_numpy() == product]
        points: Tensor = self.points.table(torch.tensor(crops)).unique()
        return points


def find_crowd_looks(
    device: torch.device, folder: Place, baskets: sparse.csr_array, settings: Settings
) -> tuple[list[Look], dict[str, int]]:
    """The looks, and the drops."""
    joined, feedback = Joined(folder), settings.feedback
    drops = Counter[str]()
    spaces = [joined.points(number) for number in range(len(settings.describe.extractors))]
    styles = joined.one_of_each_style.tolist()
    finders = [LookFinder(points.load("vectors"), cache(_Patches(joined, points)), styles) for points in spaces]

    looks = []
    for itemset in frequent_itemsets(baskets, feedback.min_baskets, feedback.max_size, feedback.max_sets):
        distinct = list({joined.product_styles[product]: product for product in itemset.items}.values())
        if len(distinct) < 2:
            drops["item_set_of_one_style"] += 1
            continue
        examples, margins = zip(*(each.find(distinct) for each in finders), strict=True)
        if max(margins) <= 0:
            drops["item_set_without_shared_look"] += 1
            continue
        space = int(np.argmax(margins))
        crowd = Crowd(list(itemset.items), itemset.count, itemset.count / baskets.shape[0])
        looks.append(Look(space, examples[space].tolist(), crowd))
    return looks, drops
