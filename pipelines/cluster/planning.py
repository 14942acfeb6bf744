"""How many workers of what size a stage gets, from the nodes that the cluster has or could start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipelines.errors import PinstripeError
from pipelines.settings import Resources

WORKER_BYTES = 2_500_000_000
# On a CPU, small batches stay in the processor's cache and run faster.
CPU_BATCH, GPU_BATCH = 4, 32
# A node takes minutes to start, so one is asked for only if it would get this many pieces of work.
PIECES_PER_NEW_WORKER = 8

Node = Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    """`workers` fit on today's nodes, and `most_workers` once the autoscaler has started all that it may."""

    workers: int
    most_workers: int
    cpus: int
    gpus: float
    batch_size: int

    def workers_for(self, pieces: int) -> int:
        return min(pieces, self.most_workers, max(self.workers, math.ceil(pieces / PIECES_PER_NEW_WORKER)))

    def __str__(self) -> str:
        return f"{self.cpus} CPU" + (f" and {self.gpus:g} GPU" if self.gpus else "")


def _room(node: Node, cpus: int, gpus: float) -> int:
    by_memory = max(1, node.get("memory", math.inf) / WORKER_BYTES)
    return int(min(node.get("CPU", 0) / cpus, node.get("GPU", 0) / gpus if gpus else math.inf, by_memory))


def plan_workers(alive: Sequence[Node], possible: Sequence[Node], wanted: Resources) -> Plan:
    """A worker for each GPU; without any, one for each CPU as far as memory goes, which beats fewer with threads."""
    nodes, most = [*alive, *possible], wanted.workers or 1 << 20
    gpus = wanted.gpus if wanted.gpus is not None else int(any(_room(node, 1, 1) for node in nodes))
    shares = [int(node["CPU"] // min(most, room)) for node in nodes if not gpus and (room := _room(node, 1, 0))]
    cpus = wanted.cpus or min(shares, default=1)
    now, later = (min(most, sum(_room(node, cpus, gpus) for node in some)) for some in (alive, possible))
    plan = Plan(now, max(now, later), cpus, gpus, wanted.batch_size or (GPU_BATCH if gpus else CPU_BATCH))
    if not plan.most_workers:
        raise PinstripeError(f"a worker needs {plan}, and the Ray cluster has no such node and can start none")
    return plan
