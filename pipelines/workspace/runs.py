"""The record that each run leaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from pipelines.workspace.files import write_atomically
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import Outcome


class StageReport(Outcome):
    """`reused` says that nothing had changed, so the last output stood. `computed` counts what a model was run on."""

    stage: str
    seconds: float
    reused: bool
    versions: dict[str, Any]


class RunReport(BaseModel):
    run_id: str
    merchant: str
    feeds: list[str]
    started: datetime
    settings: dict[str, Any]
    status: Literal["running", "done", "failed", "interrupted"] = "running"
    seconds: float = 0
    error: str | None = None
    stages: list[StageReport] = []

    def stage(self, name: str) -> StageReport:
        return {report.stage: report for report in self.stages}[name]


def save_run(workspace: Workspace, report: RunReport) -> None:
    write_atomically(workspace.store / "runs" / f"{report.run_id}.json", report.model_dump_json(indent=1).encode())


@contextmanager
def run_lock(workspace: Workspace, run_id: str) -> Iterator[None]:
    """Held for the length of a run, which tells a live one from one that was killed."""
    try:
        with workspace.lock(f"run-{run_id}"):
            yield
    finally:
        workspace.lock_file(f"run-{run_id}").unlink(missing_ok=True)


def load_runs(workspace: Workspace, latest: int) -> list[RunReport]:
    """Newest first."""
    reports = []
    for file in sorted(workspace.store.glob("runs/*.json"), reverse=True)[:latest]:
        report = RunReport.model_validate_json(file.read_bytes())
        if report.status == "running":
            with workspace.lock(f"run-{report.run_id}") as ended:
                # Read again: it may have ended well a moment ago.
                report = RunReport.model_validate_json(file.read_bytes())
            if ended and report.status == "running":
                report.status = "interrupted"
        reports.append(report)
    return reports
