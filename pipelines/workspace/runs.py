"""The record that each run leaves."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from pipelines.workspace.files import Place, children, each_of, write_atomically
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import Outcome

_GATE = "gate"


class StageReport(Outcome):
    """`reused` says that nothing had changed, so the last output stood. `computed` counts what a model was run on."""

    stage: str
    seconds: float
    reused: bool
    versions: dict[str, Any]
    resources: dict[str, float] | None = None


class RunReport(BaseModel):
    """Only `publish`, when it runs alone, says whether discovery is due."""

    run_id: str
    merchant: str
    feeds: list[str]
    started: datetime
    settings: dict[str, Any]
    status: Literal["running", "done", "failed", "interrupted"] = "running"
    seconds: float = 0
    error: str | None = None
    stages: list[StageReport] = []
    discovery_due: bool | None = None

    def stage(self, name: str) -> StageReport:
        return {report.stage: report for report in self.stages}[name]


def save_run(workspace: Workspace, report: RunReport) -> None:
    write_atomically(workspace.runs / f"{report.run_id}.json", report.model_dump_json(indent=1).encode())


@contextmanager
def live_run(workspace: Workspace, report: RunReport, on_wait: Callable[[], None]) -> Iterator[None]:
    """A run holds a lock of its own, which tells a live one from one that was killed."""
    with ExitStack() as held:
        held.callback(workspace.lock_file(f"run-{report.run_id}").unlink, missing_ok=True)
        with workspace.lock(_GATE, on_wait):
            held.enter_context(workspace.lock(f"run-{report.run_id}"))
            save_run(workspace, report)
        yield


@contextmanager
def no_runs(workspace: Workspace, on_wait: Callable[[], None]) -> Iterator[None]:
    """Waits for the live runs to end, and keeps new ones waiting."""
    with workspace.lock(_GATE, on_wait):
        for report in each_of(children(workspace.runs, "*.json"), _load):
            if report.status == "running":
                with workspace.lock(f"run-{report.run_id}", on_wait):
                    workspace.lock_file(f"run-{report.run_id}").unlink(missing_ok=True)
        yield


def _load(file: Place) -> RunReport:
    return RunReport.model_validate_json(file.read_bytes())


def load_runs(workspace: Workspace, latest: int) -> list[RunReport]:
    """Newest first."""
    reports = []
    for file in children(workspace.runs, "*.json")[::-1][:latest]:
        report = _load(file)
        if report.status == "running":
            with workspace.lock(f"run-{report.run_id}") as ended:
                # Read again: it may have ended well a moment ago.
                report = _load(file)
            if ended and report.status == "running":
                report.status = "interrupted"
        reports.append(report)
    return reports
