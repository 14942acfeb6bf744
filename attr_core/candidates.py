"""A cluster becomes a candidate: its example patches, its threshold and its place in the review queue."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

EXAMPLES = 16
SAME_MEMBERS_JACCARD = 0.6


def choose_examples(cluster: Tensor, points: Tensor, owners: Tensor) -> Tensor:
    """The patches nearest to the cluster's centre, each from another product."""
    vectors = points[cluster].float()
    central = cluster[(vectors @ vectors.mean(0)).argsort(descending=True, stable=True)]
    _, firsts = np.unique(owners[central].numpy(), return_index=True)
    return central[torch.from_numpy(np.sort(firsts)[:EXAMPLES])]


def suggest_threshold(distances: NDArray[np.floating], in_cluster: NDArray[np.bool_]) -> float:
    """The distance within which the products best match, by F1, those that the cluster came from."""
    order = distances.argsort(kind="stable")
    f1 = in_cluster[order].cumsum() / (np.arange(1, len(order) + 1) + in_cluster.sum())
    return float(distances[order[f1.argmax()]])


def merit_of(novelty: float, patches: int) -> float:
    """A look that many patches share is likelier to be one that shoppers know."""
    return novelty * math.sqrt(patches)


def review_order(merit: NDArray[np.floating], members: NDArray[np.bool_]) -> list[int]:
    """Best first, with merit discounted by likeness to those already queued. Repeats are left out."""
    baskets = members.astype(np.float32)
    shared = baskets @ baskets.T
    jaccard = shared / np.maximum(shared.diagonal()[:, None] + shared.diagonal() - shared, 1)
    likeness, queue = np.zeros(len(merit)), []
    while (fresh := likeness < SAME_MEMBERS_JACCARD).any():
        queue.append(int(np.where(fresh, merit * (1 - likeness), -np.inf).argmax()))
        likeness = np.maximum(likeness, jaccard[queue[-1]])
        likeness[queue[-1]] = 1
    return queue
