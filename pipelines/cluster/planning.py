"""How many workers of what size a stage gets, from the nodes that the cluster has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipelines.settings import Resources

WORKER_BYTES = 2_500_000_000
# On a CPU, small batches stay in the processor's cache and run faster.
CPU_BATCH, GPU_BATCH = 4, 32
# A node takes minutes to start, so one is asked for only if it would get this many pieces of work.
PIECES_PER_NEW_WORKER = 50
GROWTH = 3

Node = Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    """`workers` fit on today's nodes. With much to do, up to `most_workers` are asked for, which an autoscaler sees."""

    workers: int
    most_workers: int
    cpus: int
    gpus: float
    batch_size: int

    def workers_for(self, pieces: int) -> int:
        return min(pieces, self.most_workers, max(self.workers, math.ceil(pieces / PIECES_PER_NEW_WORKER)))

    def __str__(self) -> str:
        return f"{self.cpus} CPU" + (f" and {self.gpus:g} GPU" if self.gpus else "")


def _places(node: Node, cpus: int, gpus: float) -> int:
    return int(min(node.get("CPU", 0) / cpus, node.get("GPU", 0) / gpus if gpus else math.inf))


def _room(node: Node, cpus: int, gpus: float) -> int:
    return min(_places(node, cpus, gpus), max(1, int(node.get("memory", 0) // WORKER_BYTES)))


def plan_workers(nodes: Sequence[Node], wanted: Resources, may_grow: bool) -> Plan:
    """A worker for each GPU; without any, one for each CPU as far as memory goes, which beats fewer with threads."""
    most = wanted.workers or 1 << 20
    gpus = wanted.gpus if wanted.gpus is not None else int(any(_places(node, 1, 1) for node in nodes))
    shares = [int(node["CPU"] // min(most, room)) for node in nodes if not gpus and (room := _room(node, 1, 0))]
    cpus = wanted.cpus or min(shares, default=1)
    workers, places = (sum(count(node, cpus, gpus) for node in nodes) for count in (_room, _places))
    # Where memory is the limit, a further worker would be placed beside the others and not on a new node.
    asked = GROWTH * workers if may_grow and workers == places else workers
    return Plan(
        min(most, workers), min(most, asked), cpus, gpus, wanted.batch_size or (GPU_BATCH if gpus else CPU_BATCH)
    )
