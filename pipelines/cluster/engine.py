"""Spreading work over Ray's actors and tasks."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray

from pipelines.cluster.worker import Call, ModelActor, follow_call, run_call
from pipelines.errors import PinstripeError
from pipelines.progress import Display, Tick
from pipelines.workspace.cache import Cache

WORKER_BYTES = 2_500_000_000
RESTARTS = 3
LONE_TASK_CPUS = 8

Advance = Callable[[int], None]


@dataclass(frozen=True)
class Plan:
    workers: int
    cpus: int
    gpus: int


def plan_workers(nodes: Sequence[Mapping[str, float]], max_workers: int | None) -> Plan:
    """A worker for each GPU; without any, one for each CPU as far as memory goes, which beats fewer with threads."""
    if gpus := int(sum(min(node.get("GPU", 0), node.get("CPU", 0)) for node in nodes)):
        return Plan(min(gpus, max_workers or gpus), cpus=1, gpus=1)
    nodes = [node for node in nodes if node.get("CPU", 0) >= 1] or [{"CPU": 1}]
    room = [
        int(max(1, min(node["CPU"], node.get("memory", 0) // WORKER_BYTES, max_workers or node["CPU"])))
        for node in nodes
    ]
    cpus = min(int(node["CPU"] // workers) for node, workers in zip(nodes, room, strict=True))
    return Plan(min(sum(room), max_workers or sum(room)), cpus, gpus=0)


@contextmanager
def _readable_errors() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        if isinstance(cause, PinstripeError | OSError):
            raise cause from None
        summary = str(cause).strip().partition("\n")[0]
        raise PinstripeError(f"a Ray worker failed with {type(cause).__name__}: {summary}") from error


class Engine:
    """Needs a connected Ray."""

    def __init__(self, max_workers: int | None) -> None:
        self._nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.plan = plan_workers(self._nodes, max_workers)
        self._resources: dict[str, Any] = {"num_cpus": self.plan.cpus, "num_gpus": self.plan.gpus}
        self._actors: list[Any] = []

    def fill(self, model: Call, cache: Cache, chunks: Sequence[Mapping[str, Any]], advance: Advance) -> None:
        """Run the model over each chunk of jobs in actors, which write the results to the cache."""
        actor_class: Any = ray.remote(max_restarts=RESTARTS, max_task_retries=RESTARTS, **self._resources)(ModelActor)
        while len(self._actors) < min(self.plan.workers, len(chunks)):
            self._actors.append(actor_class.remote(self.plan.cpus))
        waiting, working = deque(chunks), set[Any]()
        # An actor gets work only once it answers, so one that a busy cluster cannot place holds nothing up.
        running = {actor.__ray_ready__.remote(): actor for actor in self._actors}
        with _readable_errors():
            while waiting or working:
                (finished,), _ = ray.wait(list(running))
                actor, result = running.pop(finished), ray.get(finished)
                if finished in working:
                    working.remove(finished)
                    advance(result)
                if waiting:
                    started = actor.fill.remote(model, cache, waiting.popleft())
                    running[started] = actor
                    working.add(started)

    def map(self, calls: Sequence[Call], advance: Advance) -> list[Any]:
        """Each call's result, from tasks that run side by side."""
        self.release_actors()
        # Without `max_calls`, every GPU task would get a new process and import torch again.
        task: Any = ray.remote(max_calls=0, **self._resources)(run_call)
        started: list[Any] = []
        running: list[Any] = []
        with _readable_errors():
            while running or len(started) < len(calls):
                while len(running) < self.plan.workers and len(started) < len(calls):
                    started.append(task.remote(calls[len(started)], self.plan.cpus))
                    running.append(started[-1])
                finished, running = ray.wait(running)
                ray.get(finished)
                advance(1)
            return list(ray.get(started))

    def follow(self, call: Call, display: Display) -> Any:
        """The result of one long task, which yields ticks as it goes. It has no neighbours, so it takes more CPUs."""
        cpus = self.plan.cpus if self.plan.gpus else plan_workers(self._nodes, max_workers=1).cpus
        cpus = min(cpus, LONE_TASK_CPUS)
        task: Any = ray.remote(num_cpus=cpus, num_gpus=self.plan.gpus, max_retries=0)(follow_call)
        with _readable_errors():
            sent = map(ray.get, task.remote(call, cpus))
            latest = next(sent)
            while isinstance(latest, Tick):
                with display.bar(phase := latest.phase, latest.total) as advance:
                    while isinstance(latest, Tick) and latest.phase == phase:
                        advance(latest.steps)
                        latest = next(sent)
            return latest

    def release_actors(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop())
