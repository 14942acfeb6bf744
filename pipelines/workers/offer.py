"""The task that measures crops against accepted attributes."""

from collections.abc import Sequence

import torch

from attr_core.ranking import attribute_distances, coverage
from pipelines.workers.descriptors import load_space, projected_patches
from pipelines.workers.jobs import Attribute
from pipelines.workspace.cache import Cache
from pipelines.workspace.layout import Workspace
from pipelines.workspace.spaces import Origin


def measure(
    device: torch.device, workspace: Workspace, attributes: Sequence[tuple[Attribute, Cache]], keys: Sequence[str]
) -> None:
    """Add these crops to each attribute's cache. All the attributes are in one space."""
    space_id = attributes[0][0].space_id
    origin = Origin.of(workspace, space_id)
    patches = projected_patches(origin.cache(workspace), origin.number, keys, load_space(workspace, space_id))
    vectors, kind = patches.vectors.to(device), origin.extractor.distance
    for attribute, cache in attributes:
        queries = torch.tensor(attribute.queries, device=device)
        columns = {
            "distance": attribute_distances(vectors, patches.counts, [queries], kind)[:, 0],
            "coverage": coverage(vectors, patches.counts, queries, kind, attribute.threshold),
        }
        cache.add(patches.keys, {name: each.double().numpy().round(6) for name, each in columns.items()})
