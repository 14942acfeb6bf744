"""Which stage outputs are current, for one merchant or for the catalog.

A stage writes into a new folder that nothing refers to. Saving the state, in one atomic write, makes it current.
"""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from pipelines.workspace.files import write_atomically
from pipelines.workspace.layout import Workspace


class Outcome(BaseModel):
    """What a stage tells the user."""

    taken: dict[str, int]
    made: dict[str, int]
    drops: dict[str, int] = {}
    computed: int | None = None
    note: str | None = None


class Artifact(BaseModel):
    """A file or folder that a stage wrote; its path is relative to the workspace."""

    path: str
    digest: str


class StageRecord(BaseModel):
    key: str
    inputs: dict[str, list[str]]
    outputs: dict[str, Artifact]
    outcome: Outcome


class ScopeState(BaseModel):
    """`complete` is the merchant's last finished ingest: all that discovery and publishing ever see of it."""

    merchant: str | None = None
    stages: dict[str, StageRecord] = {}
    complete: dict[str, Artifact] = {}

    def artifacts(self) -> dict[str, Artifact]:
        """The latest of each. A stage that adds to a table counts only for the version that it added to."""
        latest: dict[str, Artifact] = {}
        for record in self.stages.values():
            for name, artifact in record.outputs.items():
                if name not in latest or record.inputs[name] == [latest[name].digest]:
                    latest[name] = artifact
        return latest


class Scope:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace = workspace
        self.name = name
        self._folder = workspace.store / "stages" / name
        self._file = self._folder / "state.json"

    def load(self) -> ScopeState:
        return ScopeState.model_validate_json(self._file.read_bytes()) if self._file.exists() else ScopeState()

    def save(self, state: ScopeState) -> None:
        write_atomically(self._file, state.model_dump_json(indent=1).encode())

    def new_folder(self, stage: str) -> Path:
        folder = self._folder / f"{stage}-{uuid.uuid4().hex[:12]}"
        folder.mkdir(parents=True)
        return folder

    def sweep(self) -> None:
        """Remove the outputs that were replaced or never finished. Hold this scope's lock and the catalog's."""
        state = self.load()
        artifacts = [*state.complete.values(), *(each for r in state.stages.values() for each in r.outputs.values())]
        used = {(self.workspace.root / artifact.path).parent for artifact in artifacts}
        for folder in set(self._folder.glob("*-*")) - used:
            shutil.rmtree(folder, ignore_errors=True)


def merchant_states(workspace: Workspace) -> list[ScopeState]:
    states = [
        Scope(workspace, path.parent.name).load() for path in workspace.store.glob("stages/merchant-*/state.json")
    ]
    return sorted(states, key=lambda state: state.merchant or "")


def read_tables(paths: Iterable[Path], columns: list[str] | None = None) -> pa.Table:
    """One table from the same table of several merchants."""
    return pa.concat_tables(pq.ParquetFile(path).read(columns) for path in paths)
