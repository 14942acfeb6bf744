"""The task that measures the clusters of one derivative threshold under every pair of size limits."""

import numpy as np
import torch
from torch.nn.functional import normalize

from attr_core.clustering import clusters_within
from attr_core.space import distance
from attr_core.tuning import MAX_PRODUCTS, MIN_PRODUCTS, Trial, Variant
from pipelines.settings import ProposeSettings
from pipelines.workers.points import Joined
from pipelines.workers.propose import filtered_components
from pipelines.workspace.files import Place


def try_sizes(
    device: torch.device, folder: Place, neighbours: Place, number: int, extractor: str, settings: ProposeSettings
) -> list[Trial]:
    joined = Joined(folder)
    points, products_of_style = joined.points(number), np.bincount(joined.product_styles)
    vectors, styles = points.load("vectors"), points.load("styles")
    groups, _ = filtered_components(points, neighbours, settings)
    trials, split = [], settings.method == "default"
    for most in reversed(MAX_PRODUCTS):
        # Each limit's clusters are cut from those of the one above.
        groups, _ = clusters_within(groups, vectors, styles, min(MIN_PRODUCTS), most, split, device)
        held, measures = [styles[group].unique().numpy() for group in groups], []
        for group, own in zip(groups, held, strict=True):
            members = vectors[group].float()
            spread = distance(members @ normalize(members.mean(0), dim=0))
            products = products_of_style[own].sum()
            measures.append([products, len(group) / products, float(spread.var()), float(spread.max())])
        for fewest in MIN_PRODUCTS:
            if kept := [index for index, own in enumerate(held) if len(own) >= fewest]:
                covered = products_of_style[np.unique(np.concatenate([held[index] for index in kept]))].sum()
                means = np.array(measures)[kept].mean(0).round(6).tolist()
                variant = Variant(extractor, settings.derivative, fewest, most)
                trials.append(Trial(variant, len(kept), round(float(covered / products_of_style.sum()), 6), *means))
    return trials
