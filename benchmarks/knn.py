"""The kNN self-join against faiss and hnswlib, each at its quickest setting that reaches the recall.

A peer's index is built in full. Its search is timed on a sample of the queries and scaled up, which spares hours.
"""

import math
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import hnswlib
import torch
from torch import Tensor

from attr_core.join import join_cells, partition
from benchmarks.descriptors import DIMENSIONS, descriptors
from benchmarks.timing import CORES, Row, seconds_of
from pipelines.batches import batches
from pipelines.stages.join import CELLS_PER_TASK

K, RECALL = 512, 0.9
SIZES = (70_000, 1_150_000)
CHECKED, TIMED = 1000, 20_000
CPU = torch.device("cpu")


class _Task:
    def __init__(self, points: Tensor) -> None:
        self.points, self.floats = points, points.float().numpy()
        order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
        self.checked, self.timed = order[:CHECKED], order[:TIMED].sort().values
        everything = torch.from_numpy(self.floats)
        # Each point is its own nearest.
        self._truth = torch.cat(
            [(everything[some] @ everything.T).topk(K + 1)[1][:, 1:] for some in self.checked.split(100)]
        )

    def recall(self, found: Any) -> float:
        return statistics.mean(
            float(torch.isin(true, torch.as_tensor(row).long()).float().mean())
            for true, row in zip(self._truth, found, strict=True)
        )

    def least(self, low: int, search: Callable[[int, Any], Any]) -> int:
        """The least effort that reaches the recall, to within a twentieth."""
        while self.recall(search(low, self.floats[self.checked])) < RECALL:
            low = math.ceil(low * 1.05)
        return low

    def peer_times(self, built: float, search: Callable[[Any], Any], repeats: int) -> list[float]:
        queries = self.floats[self.timed]
        return [built + seconds_of(partial(search, queries)) * len(self.points) / len(queries) for _ in range(repeats)]


def _ours(task: _Task) -> tuple[float, float]:
    """Seconds and recall. As in the `join` stage, each core takes its own cells, and the hits are handed on."""
    points, found, owners = task.points, dict[int, Tensor](), torch.arange(len(task.points))

    def join(pivots: Tensor, cells: Tensor, some: range) -> None:
        hits = join_cells(points, owners, cells, pivots, some, K)
        rows = torch.isin(hits.queries, task.checked)
        found.update(zip(hits.queries[rows].tolist(), hits.indices[rows], strict=True))

    def whole() -> None:
        pivots, cells = partition(points, CPU)
        with ThreadPoolExecutor(CORES, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            list(pool.map(partial(join, pivots, cells), batches(range(len(pivots)), CELLS_PER_TASK)))
        torch.set_num_threads(CORES)

    return seconds_of(whole), task.recall([found[query] for query in task.checked.tolist()])


def _faiss(task: _Task, lists: int, repeats: int) -> tuple[str, list[float]]:
    index: Any = faiss.index_factory(DIMENSIONS, f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid = 6, 64
    built = seconds_of(lambda: (index.train(task.floats), index.add(task.floats)))

    def search(probes: int, queries: Any) -> Any:
        index.nprobe = probes
        return index.search(queries, K + 1)[1]

    probes = task.least(4, search)
    return f"faiss IVF{lists}, {probes} probes", task.peer_times(built, partial(search, probes), repeats)


def _hnswlib(task: _Task, links: int, repeats: int) -> tuple[str, list[float]]:
    index = hnswlib.Index("ip", DIMENSIONS)
    index.init_index(len(task.points), M=links, ef_construction=5 * links)
    built = seconds_of(partial(index.add_items, task.floats))

    def search(width: int, queries: Any) -> Any:
        index.set_ef(width)
        return index.knn_query(queries, K + 1)[0]

    width = task.least(K + 1, search)
    return f"hnswlib M {links}, ef {width}", task.peer_times(built, partial(search, width), repeats)


def self_joins(data: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    for size in SIZES:
        task, usual = _Task(descriptors(data, scratch, size)), 2 ** round(math.log2(size) / 2)
        ours, recalls = zip(*(_ours(task) for _ in range(repeats)), strict=True)
        if min(recalls) < RECALL:
            sys.exit(f"the join's recall at {size:,} is only {min(recalls):.3f}")
        peers = [_faiss(task, usual * times, repeats) for times in (1, 2, 4)]
        peers += [_hnswlib(task, links, repeats) for links in (6, 10)]
        print(
            *(f"{size:,}: {name}: {statistics.median(times):.1f} s" for name, times in peers), sep="\n", file=sys.stderr
        )
        name, theirs = min(peers, key=lambda peer: statistics.median(peer[1]))
        yield Row(f"kNN self-join, {size:,} descriptors, recall {min(recalls):.2f}", ours, 2, name, theirs)
