"""Running the chain, or one stage of it, under its locks and on record."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pipelines.cluster.lazy import Cluster
from pipelines.errors import PinstripeError
from pipelines.feeds.sources import shown_as
from pipelines.links import is_link
from pipelines.progress import Display
from pipelines.settings import Config, Mode, Settings, load_settings
from pipelines.stages.base import Job, Stage
from pipelines.stages.chain import CHAIN, DELIVER, DISCOVER, INGEST, stage_named, written_by
from pipelines.stepping import Available, Stepper
from pipelines.workspace.layout import CATALOG, Workspace, merchant_scope
from pipelines.workspace.models import ModelStore
from pipelines.workspace.runs import RunReport, StageReport, live_run, save_run
from pipelines.workspace.state import Scope, merchant_states

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    """With `eager`, discovery does not wait for enough of the catalog to change."""

    address: str | None
    progress: bool
    verbose: bool
    eager: bool = False


def run(
    feeds: Location | Sequence[Location] = (),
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
    """Take one merchant's feeds, or those in its settings, through the chain, up to and including the stage `until`."""
    stages, settings = CHAIN[: CHAIN.index(stage_named(until)) + 1] if until else CHAIN, load_settings(config)
    paths = feeds_of(merchant, settings, [feeds] if isinstance(feeds, str | os.PathLike) else feeds)
    if mode:
        own = settings.parse_of(merchant).model_dump() | {"mode": mode}
        settings = load_settings(settings.model_dump() | {"merchants": {merchant: own}})
    opened = Workspace.open(workspace, settings.database, create=True)
    return execute(opened, settings, stages, Options(address, progress, verbose), merchant, paths)


def feeds_of(merchant: str, settings: Settings, given: Sequence[Location] = ()) -> list[str]:
    if not merchant.strip():
        raise PinstripeError("the merchant's name is empty")
    own = settings.merchants[merchant].feeds if merchant in settings.merchants else []
    if paths := [os.fspath(feed) for feed in given] or own:
        return paths
    raise PinstripeError(f"no feed was given, and the settings have no merchants.{merchant}.feeds")


def execute(
    opened: Workspace,
    settings: Settings,
    stages: Sequence[Stage],
    options: Options,
    merchant: str = "",
    paths: Sequence[str] = (),
) -> RunReport:
    """Run the stages, and keep a record of it. Those of the catalog need no merchant."""
    started, clock, display = datetime.now(UTC), time.perf_counter(), Display(options.progress)
    report = RunReport(
        run_id=f"{started:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:4]}",
        merchant=merchant,
        feeds=[shown_as(path) if is_link(path) else os.path.abspath(path) for path in paths],
        started=started,
        settings=settings.recorded(merchant),
    )

    def end(error: Exception | None) -> None:
        report.status, report.error = ("failed", str(error)) if error else ("done", None)
        report.seconds = round(time.perf_counter() - clock, 2)
        save_run(opened, report)

    with live_run(opened, report, lambda: display.say("Waiting for `pinstripe prune` to end")):
        try:
            with Cluster(options.address, settings.ray, display, options.verbose) as cluster:
                job = Job(opened, settings, ModelStore(opened).current(), merchant, paths, cluster, display)
                if settings.database.url:
                    # A wrong password should not wait for hours of detection.
                    job.database.rows("release")
                walk = _Walk(job, stages, options.eager, report)
                for done in walk.from_merchant() if merchant else walk.through_catalog():
                    report.stages.append(done)
                    save_run(opened, report)
        except Exception as error:
            # The disk or the store may be what failed.
            with suppress(OSError):
                end(error)
            raise
        end(None)
    return report


@dataclass(frozen=True)
class _Walk:
    job: Job
    stages: Sequence[Stage]
    eager: bool
    report: RunReport

    def from_merchant(self) -> Iterator[StageReport]:
        job, name = self.job, merchant_scope(self.job.merchant)
        with job.workspace.lock(
            name, lambda: job.display.say(f"Waiting for another run of {job.merchant} to end")
        ) as lock:
            stepper = Stepper(job, scope := Scope(job.workspace, name, lock), {})
            try:
                yield from self._through(stepper, INGEST)
            except Exception as error:
                # A name that was only mistyped should not be a failing merchant for ever.
                if stepper.state.stages or job.merchant in job.settings.merchants:
                    with suppress(OSError, PinstripeError):
                        scope.save(scope.load().model_copy(update={"merchant": job.merchant, "error": str(error)}))
                raise
            if INGEST[-1] in self.stages:
                complete = {name: artifact for name, (artifact,) in stepper.available.items()}
                finished = {"complete": complete, "ingested": datetime.now(UTC), "error": None}
                scope.save(stepper.state.model_copy(update=finished))
            yield from self.through_catalog(scope)

    def through_catalog(self, *swept_too: Scope) -> Iterator[StageReport]:
        job, asked = self.job, [stage for stage in self.stages if stage not in INGEST]

        def on_wait() -> None:
            # Its actors would otherwise hold the CPUs that the other run needs in order to end.
            job.cluster.release_actors()
            job.display.say("Waiting for another run's discovery or publishing to end")

        with job.workspace.lock(CATALOG, on_wait if asked else None) as lock:
            scope = Scope(job.workspace, CATALOG, lock)
            if asked:
                standing = {name: [artifact] for name, artifact in scope.load().artifacts().items()}
                stepper = Stepper(job, scope, standing | _completed_ingests(job.workspace))
                yield from self._through(stepper, DISCOVER)
                for stage in (stage for stage in asked if stage not in DISCOVER):
                    if stage in DELIVER:
                        stepper.use_finished_discovery()
                    yield stepper.step(stage)
                if asked == [DELIVER[-1]]:
                    self.report.discovery_due = stepper.discovery_is_due()
            if lock:
                for each in (*([scope] if asked else []), *swept_too):
                    each.sweep()

    def _through(self, stepper: Stepper, part: Sequence[Stage]) -> Iterator[StageReport]:
        """Another run may have come between two lone stages, so the earlier ones first catch up if they must."""
        last = max((place for place, stage in enumerate(part) if stage in self.stages), default=-1)
        for stage in part[: last + 1]:
            asked = stage in self.stages
            if not (done := stepper.step(stage, self.eager and asked, catching_up=not asked)).reused or asked:
                yield done


def _completed_ingests(workspace: Workspace) -> Available:
    # A merchant that an earlier release ingested lacks the tables that have been added since.
    available: Available = {name: [] for name in written_by(INGEST)}
    for state in merchant_states(workspace):
        for name, artifact in state.complete.items():
            available.setdefault(name, []).append(artifact)
    if not available["crops"]:
        raise PinstripeError(f"{workspace.root} has no descriptors yet: run a feed first, at least `--until describe`")
    return available
