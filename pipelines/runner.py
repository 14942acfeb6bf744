"""Running the chain: locks, skipping what has not changed, and making each stage's output current."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_jsonable_python

from pipelines.cluster.lazy import Cluster
from pipelines.errors import PinstripeError
from pipelines.feeds.sources import shown_as
from pipelines.links import is_link
from pipelines.progress import Display
from pipelines.settings import Config, Mode, Settings, load_settings
from pipelines.stages.base import Job, Stage, Step
from pipelines.stages.chain import CHAIN, INGEST
from pipelines.workspace.files import content_digest, fingerprint
from pipelines.workspace.layout import CATALOG, Workspace, merchant_scope
from pipelines.workspace.models import ModelStore
from pipelines.workspace.runs import RunReport, StageReport, run_lock, save_run
from pipelines.workspace.state import Artifact, Scope, ScopeState, StageRecord, merchant_states

Location = str | os.PathLike[str]
Available = dict[str, list[Artifact]]


@dataclass(frozen=True)
class Options:
    address: str | None
    progress: bool
    verbose: bool


def run(
    feeds: Location | Sequence[Location],
    *,
    workspace: Location = "workspace",
    merchant: str = "default",
    config: Config = None,
    until: str | None = None,
    mode: Mode | None = None,
    address: str | None = None,
    progress: bool = False,
    verbose: bool = False,
) -> RunReport:
    """Take one merchant's feeds through the chain, up to and including the stage `until`."""
    paths = [os.fspath(feed) for feed in ([feeds] if isinstance(feeds, str | os.PathLike) else feeds)]
    if not paths:
        raise PinstripeError("no feed was given")
    if not merchant.strip():
        raise PinstripeError("the merchant's name is empty")
    stages, settings = _stages_until(until), load_settings(config)
    if mode:
        own = settings.parse_of(merchant).model_dump() | {"mode": mode}
        settings = load_settings(settings.model_dump() | {"merchants": {merchant: own}})
    opened = Workspace.open(workspace, create=True)
    return execute(opened, settings, stages, Options(address, progress, verbose), merchant, paths)


def execute(
    opened: Workspace,
    settings: Settings,
    stages: Sequence[Stage],
    options: Options,
    merchant: str = "",
    paths: Sequence[str] = (),
) -> RunReport:
    """Run the stages, and keep a record of it. Those of the catalog need no merchant."""
    started, clock = datetime.now(UTC), time.perf_counter()
    report = RunReport(
        run_id=f"{started:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:4]}",
        merchant=merchant,
        feeds=[shown_as(path) if is_link(path) else os.path.abspath(path) for path in paths],
        started=started,
        settings=settings.recorded(),
    )
    with run_lock(opened, report.run_id):
        try:
            save_run(opened, report)
            with Cluster(options.address, settings.ray.max_workers, options.verbose) as cluster:
                weights, display = ModelStore(opened).current(), Display(options.progress)
                job = Job(opened, settings, weights, merchant, paths, cluster, display)
                if settings.database.url:
                    # A wrong password should not wait for hours of detection.
                    job.database.rows("release")
                for done in _run_chain(job, stages) if merchant else _run_catalog(job, stages):
                    report.stages.append(done)
                    save_run(opened, report)
            report.status = "done"
        except Exception as error:
            report.status, report.error = "failed", str(error)
            raise
        finally:
            report.seconds = round(time.perf_counter() - clock, 2)
            save_run(opened, report)
    return report


def _stages_until(last: str | None) -> Sequence[Stage]:
    names = [stage.name for stage in CHAIN]
    if last is not None and last not in names:
        raise PinstripeError(f"{last!r} is not a stage: choose from {', '.join(names)}")
    return CHAIN[: names.index(last or names[-1]) + 1]


def _run_chain(job: Job, stages: Sequence[Stage]) -> Iterator[StageReport]:
    merchant = Scope(job.workspace, merchant_scope(job.merchant))
    with job.workspace.lock(
        merchant.name, lambda: job.display.say(f"Waiting for another run of {job.merchant} to end")
    ):
        available: Available = {}
        yield from _run_stages(job, merchant, stages[: len(INGEST)], available)
        if len(stages) >= len(INGEST):
            complete = {name: artifact for name, (artifact,) in available.items()}
            merchant.save(merchant.load().model_copy(update={"complete": complete}))
        yield from _run_catalog(job, stages[len(INGEST) :], merchant)


def _run_catalog(job: Job, stages: Sequence[Stage], *swept_too: Scope) -> Iterator[StageReport]:
    catalog = Scope(job.workspace, CATALOG)
    on_wait = (lambda: job.display.say("Waiting for another run's discovery to end")) if stages else None
    if stages:
        # Its actors would otherwise hold the CPUs that the other run needs in order to end.
        job.cluster.release_actors()
    with job.workspace.lock(catalog.name, on_wait) as held:
        standing = {name: [artifact] for name, artifact in catalog.load().artifacts().items()}
        yield from _run_stages(job, catalog, stages, standing | _completed_ingests(job.workspace))
        if held:
            for scope in (catalog, *swept_too):
                scope.sweep()


def _completed_ingests(workspace: Workspace) -> Available:
    # A merchant that an earlier release ingested lacks the tables that have been added since.
    available: Available = {name: [] for stage in INGEST for name in stage.writes}
    for state in merchant_states(workspace):
        for name, artifact in state.complete.items():
            available.setdefault(name, []).append(artifact)
    return available


def _run_stages(job: Job, scope: Scope, stages: Sequence[Stage], available: Available) -> Iterator[StageReport]:
    """Run the stages in turn, adding each one's outputs to `available`."""
    root, state = job.workspace.root, scope.load()
    state.merchant = None if scope.name == CATALOG else job.merchant
    for stage in stages:
        clock = time.perf_counter()
        versions, reads = stage.versions(job), (*stage.reads, *stage.reads_too(job))
        digests = {name: [artifact.digest for artifact in available[name]] for name in reads}
        files, decisions = [content_digest(Path(file)) for file in stage.files(job)], stage.decisions(job)
        key = fingerprint(versions, digests, *files, *([to_jsonable_python(decisions)] if decisions else []))
        reused = not stage.outside and _stands(state, stage, key, root)
        if not reused:
            inputs = {name: [root / artifact.path for artifact in available[name]] for name in reads}
            replaced = state.stages[stage.name].outputs if stage.name in state.stages else {}
            previous = {name: root / artifact.path for name, artifact in replaced.items()}
            step = Step(job, stage.name, versions, decisions, inputs, previous, scope.new_folder(stage.name), key)
            outcome = stage.run(step)
            outcome.drops = {reason: count for reason, count in outcome.drops.items() if count}
            written = {path.stem: path for path in step.folder.iterdir()}
            outputs = {
                name: Artifact(path=written[name].relative_to(root).as_posix(), digest=content_digest(written[name]))
                for name in stage.writes
            }
            state.stages[stage.name] = StageRecord(key=key, inputs=digests, outputs=outputs, outcome=outcome)
            scope.save(state)

        record = state.stages[stage.name]
        available.update({name: [artifact] for name, artifact in record.outputs.items()})
        told = record.outcome.model_dump()
        if reused and told["computed"]:
            told["computed"] = 0
        seconds = round(time.perf_counter() - clock, 2)
        yield StageReport(stage=stage.name, seconds=seconds, reused=reused, versions=versions, **told)


def _stands(state: ScopeState, stage: Stage, key: str, root: Path) -> bool:
    record = state.stages.get(stage.name)
    return record is not None and record.key == key and all((root / a.path).exists() for a in record.outputs.values())
