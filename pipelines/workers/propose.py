"""The tasks that turn the join's hits into looks, and measure the catalog's distance to each."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from attr_core.clustering import clusters_within, components
from attr_core.examples import Sample, central_examples, example_count, refine
from attr_core.filters import FilterThresholds, filter_rows
from attr_core.ranking import attribute_distances
from pipelines.settings import Extractor, ProposeSettings
from pipelines.workers.jobs import Look
from pipelines.workers.join import load_neighbours
from pipelines.workers.points import Joined, Points
from pipelines.workspace.files import Place

# Ranking costs time for each cluster, and only so many can reach the queue.
CLUSTERS_PER_CANDIDATE = 5
CROPS_FOR_REFINING = 10_000


def filtered_components(
    points: Points, neighbours: Place, settings: ProposeSettings
) -> tuple[list[Tensor], dict[str, int]]:
    """The components of mutual neighbours, and how many hits each filter dropped."""
    indices, distances = (each.numpy() for each in load_neighbours(points, neighbours))
    thresholds = FilterThresholds(settings.near_duplicate, settings.large_set, settings.derivative)
    lengths, drops = filter_rows(indices, distances, points.load("styles").numpy(), thresholds)
    return components(indices, lengths), drops


def find_looks(
    device: torch.device, folder: Place, neighbours: Place, number: int, settings: ProposeSettings
) -> tuple[list[Look], int, dict[str, int]]:
    """One extractor's looks, how many clusters it had, and the drops."""
    points, improved = Joined(folder).points(number), settings.method == "default"
    vectors, styles = points.load("vectors"), points.load("styles")
    groups, drops = filtered_components(points, neighbours, settings)
    most = settings.most_products(len(styles[: len(points.load("cells"))].unique()))
    clusters, dropped = clusters_within(groups, vectors, styles, settings.min_products, most, improved, device)
    clusters.sort(key=lambda group: (-len(group), int(group[0])))
    kept = clusters[: CLUSTERS_PER_CANDIDATE * settings.max_candidates]
    if kept and improved:
        seeds = normalize(torch.stack([vectors[group].float().mean(0) for group in kept])).to(device)
        sample = _sample(points, device)
        examples = refine(sample, seeds, example_count(len(sample.styles.unique()), settings.min_products)).tolist()
    else:
        examples = [central_examples(group, vectors, styles).tolist() for group in kept]
    drops |= dropped | {"not_ranked": len(clusters) - len(kept), "same_look": len(kept) - len(examples)}
    return [Look(number, each) for each in examples], len(clusters), drops


def _sample(points: Points, device: torch.device) -> Sample:
    table = points.table(slice(None, None, -(-len(points.load("starts")) // CROPS_FOR_REFINING)))
    styles = points.load("styles")[table[:, 0]].unique(return_inverse=True)[1]
    return Sample(table, points.load("vectors")[table].to(device, torch.float32), styles.to(device))


def rank(
    device: torch.device,
    folder: Place,
    extractors: Sequence[Extractor],
    looks: Sequence[Look],
    crops: range,
    scratch: Place,
) -> None:
    """Store the distances from some of the crops to every look."""
    distances = torch.empty(len(crops), len(looks))
    for number in {look.extractor for look in looks}:
        points, some = Joined(folder).points(number), slice(crops.start, crops.stop)
        vectors, own = points.load("vectors"), [column for column, look in enumerate(looks) if look.extractor == number]
        examples = [vectors[looks[column].examples].to(device, torch.float32) for column in own]
        patches, counts = vectors[points.table(some)], points.load("counts")[some]
        distances[:, own] = attribute_distances(patches, counts, examples, extractors[number].distance)
    Points(scratch).save(**{f"{crops.start:010}": distances.T.contiguous()})


def load_distances(scratch: Place) -> Iterator[Tensor]:
    """Each look's distance to every crop, one look at a time."""
    parts = map(Points(scratch).load, sorted(file.stem for file in scratch.glob("*.npy")))
    return map(torch.cat, zip(*parts, strict=True))
