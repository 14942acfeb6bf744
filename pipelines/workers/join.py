"""The join's tasks."""

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import normalize

from attr_core.join import join_cells, partition
from attr_core.space import Space, fit_space, supported_dimensions
from attr_core.styles import find_styles
from pipelines.workers.descriptors import stored_descriptors, stored_patches
from pipelines.workers.points import Joined, Points
from pipelines.workspace.files import (
    Place,
    atomic,
    fingerprint,
    on_disk,
    write_atomically,
)
from pipelines.workspace.layout import Workspace
from pipelines.workspace.spaces import ORIGIN_KEY, Origin

CROPS_SAMPLED = 3000


def project(
    device: torch.device, workspace: Workspace, folder: Place, origin: Origin, dimensions: int, crops_joined: int
) -> tuple[int, int]:
    """Fit one extractor's space, project its patches and cut them into cells. Returns how many points and cells."""
    joined, cache, number = Joined(folder), origin.cache(workspace), origin.number
    points, keys = joined.points(number), joined.keys
    patches = stored_patches(cache, number, keys)
    counts = torch.tensor([len(patches[key]) for key in keys])
    starts = counts.cumsum(0) - counts

    sample = dict(stored_descriptors(cache, number, keys[:: -(-len(keys) // CROPS_SAMPLED)]))
    dimensions = min(dimensions, supported_dimensions(len(joined.product_rows)))
    space = fit_space(torch.cat([sample[key] for key in sorted(sample)]), dimensions)
    shape = (int(counts.sum()), space.projection.shape[1])
    start_of = dict(zip(keys, starts.tolist(), strict=True))
    # Written, not mapped: a map on a full disk kills its process without a word.
    with atomic(points.folder / "vectors.npy") as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f2", "fortran_order": False, "shape": shape})
        header = file.tell()
        for key, descriptors in stored_descriptors(cache, number, keys):
            file.seek(header + start_of[key] * shape[1] * 2)
            file.write(space.project(descriptors).half().numpy().tobytes())

    pivots, cells = partition(points.load("vectors")[: counts[:crops_joined].sum()], device)
    in_order = torch.cat([patches[key] for key in keys])
    points.save(starts=starts, counts=counts, patches=in_order, pivots=pivots, cells=cells)
    write_atomically(points.folder / "space_id", _keep_space(workspace, space, origin).encode())
    return len(cells), len(pivots)


def _keep_space(workspace: Workspace, space: Space, origin: Origin) -> str:
    """Spaces outlive the run that made them: a candidate's distances mean nothing without its own."""
    content = save(vars(space), {ORIGIN_KEY: origin.model_dump_json()})
    space_id = fingerprint(content.hex())
    write_atomically(workspace.space(space_id), content)
    return space_id


def mark_styles(device: torch.device, folder: Place, extractors: int) -> int:
    """Give each point its style, by all the extractors' view of the whole crops. Returns how many there are."""
    joined = Joined(folder)
    spaces = [joined.points(number) for number in range(extractors)]
    whole = normalize(torch.cat([points.load("vectors")[points.load("starts")] for points in spaces], dim=1).float())
    styles = find_styles(whole, joined.crops["crop"].to_numpy(), joined.crops["product"].to_numpy(), device)
    for points in spaces:
        points.save(styles=torch.from_numpy(styles).int().repeat_interleave(points.load("counts")))
    return int(styles.max()) + 1


def find_neighbours(device: torch.device, folder: Place, number: int, cells: range, k: int, output: Place) -> int:
    """Join some of the cells, and say how many neighbours were found."""
    vectors, styles, cell_of, pivots = map(Joined(folder).points(number).load, ("vectors", "styles", "cells", "pivots"))
    found = join_cells(vectors[: len(cell_of)], styles, cell_of, pivots.to(device), cells, k)
    arrays = {"queries": found.queries, "indices": found.indices, "distances": found.distances.half()}
    write_atomically(output / f"{number}-{cells.start:06}.safetensors", save(arrays))
    return int(found.distances.isfinite().sum())


def load_neighbours(points: Points, folder: Place) -> tuple[Tensor, Tensor]:
    """Each point's neighbours, and their distances."""
    rows: dict[str, Tensor] = {}
    for shard in map(load_file, map(on_disk, folder.glob(f"{points.folder.name}-*"))):
        for name in ("indices", "distances"):
            if name not in rows:
                rows[name] = shard[name].new_empty(len(points.load("cells")), shard[name].shape[1])
            rows[name][shard["queries"]] = shard[name]
    return rows["indices"], rows["distances"]
