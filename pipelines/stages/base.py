"""What a stage declares, and what it is given to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.batches import batches
from pipelines.cluster.lazy import Cluster
from pipelines.cluster.worker import Call
from pipelines.models.weights import Weights
from pipelines.progress import Display
from pipelines.settings import Settings
from pipelines.workers.jobs import Decided
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import fingerprint
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import Outcome, read_tables

if TYPE_CHECKING:
    from pipelines.database.connection import Database

# Fixed, so that a resumed run forms the same batches as an unbroken one and gets the same floats.
JOBS_PER_SHARD = 16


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

        return open_database(self.workspace, self.settings.database)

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
    inputs: Mapping[str, Sequence[Path]]
    previous: Mapping[str, Path]
    folder: Path
    key: str

    @property
    def cache(self) -> Cache:
        return cache_of(self.job, self.name, self.versions)

    def read(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return read_tables(self.inputs[name], columns)

    def write(self, name: str, table: pa.Table) -> None:
        pq.write_table(table, self.folder / f"{name}.parquet")

    def run_model(self, model: Call, jobs: Mapping[str, Any], cache: Cache | None = None) -> int:
        """Put the jobs that the cache lacks through the model, and say how many they were."""
        cache = cache or self.cache
        missing = cache.missing(jobs)
        if missing:
            chunks = [{key: jobs[key] for key in keys} for keys in batches(missing, JOBS_PER_SHARD)]
            with self.job.display.bar(self.name, len(missing)) as advance:
                self.job.cluster.engine.fill(model, cache, chunks, advance)
        return len(missing)

    def run_tasks(self, label: str, target: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        with self.job.display.bar(f"{self.name}: {label}", len(arguments)) as advance:
            return self.job.cluster.engine.map([Call(target, each) for each in arguments], advance)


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
