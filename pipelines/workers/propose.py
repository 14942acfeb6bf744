"""The tasks that cluster the join's hits and rank the catalog against each cluster."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from attr_core.candidates import choose_examples
from attr_core.clustering import clusters_within, components
from attr_core.filters import FilterThresholds, filter_rows
from attr_core.ranking import attribute_distances, patch_table
from pipelines.settings import ProposeSettings
from pipelines.workers.points import PointFiles

# Ranking costs time for each cluster, and only so many can reach the queue.
CLUSTERS_PER_CANDIDATE = 5


def _neighbours(folder: Path, points: int) -> tuple[Tensor, Tensor]:
    rows: dict[str, Tensor] = {}
    for shard in map(load_file, sorted(folder.iterdir())):
        for name in ("indices", "distances"):
            if name not in rows:
                rows[name] = shard[name].new_empty(points, shard[name].shape[1])
            rows[name][shard["queries"]] = shard[name]
    return rows["indices"], rows["distances"]


def cluster(
    device: torch.device, points: Path, neighbours: Path, settings: ProposeSettings, scratch: Path
) -> tuple[int, int, dict[str, int]]:
    """Store each cluster's examples and owners. Returns the numbers of clusters and crops, and the drops."""
    files = PointFiles(points)
    vectors, owners = files.load("vectors"), files.load("owners")
    indices, distances = (each.numpy() for each in _neighbours(neighbours, len(vectors)))
    thresholds = FilterThresholds(settings.near_duplicate, settings.large_set, settings.derivative)
    lengths, drops = filter_rows(indices, distances, owners.numpy(), thresholds)

    most = settings.most_products(len(owners.unique()))
    found, dropped = clusters_within(components(indices, lengths), vectors, owners, settings.min_products, most, device)
    found.sort(key=lambda group: (-len(group), int(group[0])))
    kept = found[: CLUSTERS_PER_CANDIDATE * settings.max_candidates]
    if kept:
        examples = [choose_examples(group, vectors, owners) for group in kept]
        their_owners = [owners[group] for group in kept]
        save_file(_packed("examples", examples) | _packed("owners", their_owners), scratch / "clusters")
    return len(kept), len(files.load("counts")), drops | dropped | {"not_ranked": len(found) - len(kept)}


def _packed(name: str, groups: list[Tensor]) -> dict[str, Tensor]:
    return {name: torch.cat(groups), f"{name}_sizes": torch.tensor([len(group) for group in groups])}


def load_clusters(scratch: Path, name: str) -> list[Tensor]:
    """Each cluster's `examples`, as points, or the `owners` of all its patches."""
    stored = load_file(scratch / "clusters")
    return list(stored[name].split(stored[f"{name}_sizes"].tolist()))


def rank(device: torch.device, points: Path, crops: range, scratch: Path) -> None:
    """Store the distances from some of the crops to every cluster."""
    files, examples = PointFiles(points), load_clusters(scratch, "examples")
    vectors, some = files.load("vectors"), slice(crops.start, crops.stop)
    distances = attribute_distances(
        vectors,
        patch_table(files.load("starts")[some], files.load("counts")[some]),
        vectors[torch.cat(examples)].to(device, torch.float32),
        torch.tensor([len(each) for each in examples]),
    )
    save_file({"distances": distances}, scratch / f"distances-{crops.start:010}")


def load_distances(scratch: Path) -> Tensor:
    """As (crops, clusters)."""
    return torch.cat([load_file(file)["distances"] for file in sorted(scratch.glob("distances-*"))])
