"""The join's tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor

from attr_core.join import join_cells, partition
from attr_core.space import Space, fit_space, supported_dimensions
from pipelines.workers.points import PointFiles
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import fingerprint, write_atomically
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import read_tables

CROPS_SAMPLED = 3000


@dataclass(frozen=True)
class _Descriptors:
    """Finds crops' descriptors in the caches of the extractors that made them."""

    workspace: Workspace
    crops: Sequence[tuple[str, str]]

    def read(self, column: str, wanted: Sequence[int]) -> Iterator[tuple[int, pa.Scalar]]:
        for extractor in sorted({self.crops[crop][0] for crop in wanted}):
            crop_of = {self.crops[crop][1]: crop for crop in wanted if self.crops[crop][0] == extractor}
            for shard in Cache(self.workspace.cache(extractor)).shards(crop_of, [column]):
                yield from zip((crop_of[key] for key in shard["key"].to_pylist()), shard[column], strict=True)

    def vectors(self, wanted: Sequence[int], counts: Sequence[int]) -> Iterator[tuple[int, Tensor]]:
        for crop, cell in self.read("descriptors", wanted):
            yield crop, torch.tensor(np.frombuffer(cell.as_py(), np.float16)).view(counts[crop], -1)


def _numbers(table: pa.Table, first: str, second: str) -> tuple[list[tuple[str, str]], NDArray[np.int64]]:
    """The distinct pairs of two columns in order of appearance, and each row's number among them."""
    pairs = list(zip(table[first].to_pylist(), table[second].to_pylist(), strict=True))
    number_of = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
    return list(number_of), np.array([number_of[pair] for pair in pairs])


def project(
    device: torch.device, workspace: Workspace, crop_files: Sequence[Path], dimensions: int, folder: Path
) -> tuple[int, int]:
    """Fit the space, project every patch into it and cut it into cells. Returns how many points and cells."""
    table = read_tables(crop_files)
    _, products = _numbers(table, "merchant", "product_id")
    distinct, crops = _numbers(table, "extractor", "key")
    descriptors, everything = _Descriptors(workspace, distinct), range(len(distinct))
    patches = {crop: torch.tensor(cell.as_py()).byte() for crop, cell in descriptors.read("patches", everything)}
    sizes = [len(patches[crop]) for crop in everything]
    counts = torch.tensor(sizes)
    starts = counts.cumsum(0) - counts

    dimensions = min(dimensions, supported_dimensions(int(products.max()) + 1))
    sample = dict(descriptors.vectors(everything[:: -(-len(everything) // CROPS_SAMPLED)], sizes))
    space = fit_space(torch.cat([sample[crop] for crop in sorted(sample)]), dimensions)
    mapped = np.lib.format.open_memmap(folder / "vectors.npy", "w+", np.float16, (sum(sizes), dimensions))
    for crop, vectors in descriptors.vectors(everything, sizes):
        mapped[int(starts[crop]) :][: sizes[crop]] = space.project(vectors).numpy()
    mapped.flush()

    numbered = table.append_column("product", pa.array(products)).append_column("crop", pa.array(crops))
    pq.write_table(numbered, folder / "crops.parquet")
    files = PointFiles(folder)
    pivots, cells = partition(files.load("vectors"), device)
    owners = torch.from_numpy(products[files.first_rows]).int().repeat_interleave(counts)
    in_order = torch.cat([patches[crop] for crop in everything])
    files.save(starts=starts, counts=counts, owners=owners, patches=in_order, pivots=pivots, cells=cells)
    (folder / "space_id").write_text(_keep_space(workspace, space, sorted({extractor for extractor, _ in distinct})))
    return sum(sizes), len(pivots)


def _keep_space(workspace: Workspace, space: Space, extractors: list[str]) -> str:
    """Spaces outlive the run that made them: a candidate's distances mean nothing without its own."""
    content = save(vars(space), {"extractors": ",".join(extractors)})
    space_id = fingerprint(content.hex())
    write_atomically(workspace.space(space_id), content)
    return space_id


def find_neighbours(device: torch.device, points: Path, cells: range, k: int, folder: Path) -> int:
    """Join some of the cells, and say how many neighbours were found."""
    files = PointFiles(points)
    vectors, owners, cell_of, pivots = map(files.load, ("vectors", "owners", "cells", "pivots"))
    found = join_cells(vectors, owners, cell_of, pivots.to(device), cells, k)
    arrays = {"queries": found.queries, "indices": found.indices, "distances": found.distances.half()}
    (folder / f"{cells.start:06}.safetensors").write_bytes(save(arrays))
    return int(found.distances.isfinite().sum())
