"""Spreading work over Ray's actors."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayActorError, RayError

from pipelines.cluster.planning import Plan, plan_workers
from pipelines.cluster.worker import Call, Piece, Worker, follow_call
from pipelines.errors import PinstripeError
from pipelines.progress import Display, Tick
from pipelines.settings import RaySettings, Resources

RETRIES = 3
LONE_TASK_CPUS = 8
REPLAN_SECONDS = 30
NODE_PATIENCE_SECONDS = 1800


@contextmanager
def _readable_errors() -> Iterator[None]:
    try:
        yield
    except RayError as error:
        cause = getattr(error, "cause", None) or error
        if isinstance(cause, PinstripeError | OSError):
            raise cause from None
        summary = str(cause).strip().partition("\n")[0]
        raise PinstripeError(f"a Ray worker failed with {type(cause).__name__}: {summary}") from error


class Engine:
    """Needs a connected Ray. The stages of a run share its actors, which spares each the import of torch."""

    def __init__(self, settings: RaySettings, display: Display, may_grow: bool) -> None:
        self._settings, self._display, self._may_grow = settings, display, may_grow
        self._actors: list[Any] = []
        self._size: tuple[int, float] | None = None

    def plan(self, stage: str) -> Plan:
        return self._plan(self._settings.resources_of(stage))

    def _plan(self, wanted: Resources) -> Plan:
        """Ray does not say what its autoscaler could start. So if no node fits, one is asked for first."""
        deadline, demand = time.monotonic() + NODE_PATIENCE_SECONDS, None
        while True:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            if (plan := plan_workers(nodes, wanted, self._may_grow)).workers:
                return plan
            if not self._may_grow or time.monotonic() > deadline:
                raise PinstripeError(f"a worker needs {plan}, and Ray has no such node")
            if demand is None:
                self._display.say(f"Waiting for Ray to start a node with {plan}")
                demand = ray.remote(num_cpus=plan.cpus, num_gpus=plan.gpus)(lambda: None).remote()
            time.sleep(1)

    def spread(self, stage: str, pieces: Sequence[Piece], done: Callable[[Any], None]) -> list[Any]:
        """Each piece's result. A piece whose actor dies goes to another, and the pool follows the cluster's size."""
        waiting, results, deaths = deque(range(len(pieces))), dict[int, Any](), 0
        running: dict[Any, tuple[Any, int | None]] = {}
        replan_at = 0.0
        with _readable_errors():
            while len(results) < len(pieces):
                if waiting and time.monotonic() >= replan_at:
                    plan, busy = self.plan(stage), [actor for actor, _ in running.values()]
                    if replan_at and not deaths and len(waiting) == len(pieces):
                        self._display.say(f"Waiting for Ray to have {plan} free")
                    self._grow(plan, len(pieces) - len(results), resize=not running)
                    # An actor gets work only once it answers, so one that a busy cluster cannot place holds nothing up.
                    running |= {each.__ray_ready__.remote(): (each, None) for each in self._actors if each not in busy}
                    replan_at = time.monotonic() + REPLAN_SECONDS
                for finished in ray.wait(list(running), timeout=REPLAN_SECONDS)[0]:
                    actor, number = running.pop(finished)
                    try:
                        result = ray.get(finished)
                    except (RayActorError, NodeDiedError, OutOfMemoryError):
                        if (deaths := deaths + 1) > RETRIES + plan.workers_for(len(pieces)):
                            raise
                        self._display.say("A Ray worker died: its work goes to another")
                        self._actors.remove(actor)
                        ray.kill(actor)
                        waiting.extendleft([] if number is None else [number])
                        replan_at = 0
                        continue
                    if number is not None:
                        results[number], deaths = result, 0
                        done(result)
                    if waiting:
                        number = waiting.popleft()
                        running[actor.do.remote(pieces[number])] = actor, number
        # Those still unplaced would have nodes started for work that is done.
        for actor, _ in list(running.values())[::-1][: max(0, len(self._actors) - plan.workers) if pieces else 0]:
            self._actors.remove(actor)
            ray.kill(actor)
        return [results[number] for number in range(len(pieces))]

    def _grow(self, plan: Plan, pieces: int, resize: bool) -> None:
        if resize and self._size != (plan.cpus, plan.gpus):
            self.release_actors()
            self._size = plan.cpus, plan.gpus
        while resize and len(self._actors) > plan.workers:
            ray.kill(self._actors.pop())
        actor_class: Any = ray.remote(num_cpus=plan.cpus, num_gpus=plan.gpus)(Worker)
        while len(self._actors) < plan.workers_for(pieces):
            self._actors.append(actor_class.remote(plan.cpus))

    def follow(self, call: Call) -> Any:
        """The result of one long task, which yields ticks as it goes. It has no neighbours, so it takes more CPUs."""
        wanted = self._settings.resources_of("train")
        plan = self._plan(Resources(workers=1, cpus=wanted.cpus, gpus=wanted.gpus))
        cpus = wanted.cpus or min(plan.cpus, LONE_TASK_CPUS)
        task: Any = ray.remote(num_cpus=cpus, num_gpus=plan.gpus, max_retries=0)(follow_call)
        with _readable_errors():
            sent = map(ray.get, task.remote(call, cpus))
            latest = next(sent)
            while isinstance(latest, Tick):
                with self._display.bar(phase := latest.phase, latest.total) as advance:
                    while isinstance(latest, Tick) and latest.phase == phase:
                        advance(latest.steps)
                        latest = next(sent)
            return latest

    def release_actors(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop())
