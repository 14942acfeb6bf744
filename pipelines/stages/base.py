"""What a stage declares, and what it is given to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pipelines.batches import batches
from pipelines.cluster.lazy import Cluster
from pipelines.cluster.worker import Call, Fill, Piece
from pipelines.models.weights import Weights
from pipelines.progress import Display
from pipelines.settings import Settings
from pipelines.workers.jobs import Decided
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import Place, fingerprint, write_parquet
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import Outcome, read_tables

if TYPE_CHECKING:
    from pipelines.database.connection import Database

# Fixed, so that a resumed run forms the same batches as an unbroken one and gets the same floats.
BATCHES_PER_SHARD = 4


@dataclass(frozen=True)
class Job:
    """One request to run the chain."""

    workspace: Workspace
    settings: Settings
    weights: Weights
    merchant: str
    feeds: Sequence[str]
    cluster: Cluster
    display: Display

    @cached_property
    def database(self) -> "Database":
        # SQLAlchemy takes a third of a second to import, which `export` and `inspect` need not pay.
        from pipelines.database.location import open_database

        return open_database(self.workspace)

    @cached_property
    def decided(self) -> Decided:
        """Read once, so that a run's candidates, rules and offers agree."""
        from pipelines.database.decisions import read_decided

        return read_decided(self.database)


def cache_of(job: Job, stage: str, versions: Mapping[str, Any]) -> Cache:
    return Cache(job.workspace.cache(f"{stage}-{fingerprint(versions)}"))


@dataclass(frozen=True)
class Step:
    """One stage's turn in a job. An input has a path for each merchant that it comes from.

    `previous` holds the outputs that this stage's will replace.
    """

    job: Job
    name: str
    versions: Mapping[str, Any]
    decisions: Any
    inputs: Mapping[str, Sequence[Place]]
    previous: Mapping[str, Place]
    folder: Place
    key: str
    caches_used: set[str] = field(default_factory=set)
    resources_used: dict[str, float] = field(default_factory=dict)

    @property
    def cache(self) -> Cache:
        cache = cache_of(self.job, self.name, self.versions)
        self.caches_used.add(cache.folder.name)
        return cache

    def read(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return read_tables(self.inputs[name], columns)

    def write(self, name: str, table: pa.Table) -> None:
        write_parquet(table, self.folder / f"{name}.parquet")

    def run_model(self, model: Call, jobs: Mapping[str, Any], cache: Cache | None = None) -> int:
        """Put the jobs that the cache lacks through the model, and say how many they were.

        The model's last argument will be its batch size.
        """
        cache = cache or self.cache
        self.caches_used.add(cache.folder.name)
        if missing := cache.missing(jobs):
            size = self.job.cluster.engine.plan(self.name).batch_size
            model, chunks = Call(model.target, (*model.arguments, size)), batches(missing, BATCHES_PER_SHARD * size)
            with self.job.display.bar(self.name, len(missing)) as advance:
                self._spread([Fill(model, cache, {key: jobs[key] for key in keys}) for keys in chunks], advance)
        return len(missing)

    def run_tasks(self, label: str, target: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        with self.job.display.bar(f"{self.name}: {label}", len(arguments)) as advance:
            return self._spread([Call(target, each) for each in arguments], lambda _: advance(1))

    def _spread(self, pieces: Sequence[Piece], done: Callable[[Any], None]) -> list[Any]:
        plan = self.job.cluster.engine.plan(self.name)
        workers = max(min(plan.workers, len(pieces)), self.resources_used.get("workers", 0))
        self.resources_used.update(workers=workers, cpus=plan.cpus, gpus=plan.gpus, batch_size=plan.batch_size)
        return self.job.cluster.engine.spread(self.name, pieces, done)


@dataclass(frozen=True)
class Stage:
    """`versions` names all but the inputs that decides the output: settings, models, and the code's revision.

    A stage is skipped while those, its inputs, the user's `files` and people's `decisions` stay the same, unless it
    looks `outside` them all.
    """

    name: str
    run: Callable[[Step], Outcome]
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    versions: Callable[[Job], dict[str, Any]] = lambda _: {}
    files: Callable[[Job], list[str]] = lambda _: []
    decisions: Callable[[Job], Any] = lambda _: None
    reads_too: Callable[[Job], tuple[str, ...]] = lambda _: ()
    outside: bool = False
