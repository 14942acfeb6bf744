"""Which stage outputs are current, for one merchant or for the catalog.

A stage writes into a new folder that nothing refers to. Saving the state, in one atomic write, makes it current.
"""

import uuid
from collections.abc import Iterable
from datetime import datetime

import pyarrow as pa
from pydantic import BaseModel

from pipelines.workspace.files import Place, children, each_of, open_parquet, remove_folder, write_atomically
from pipelines.workspace.layout import Workspace
from pipelines.workspace.locks import Lock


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
    caches: list[str] | None = None


class ScopeState(BaseModel):
    """`complete` is a merchant's last finished ingest, or the last finished discovery: all that is ever published.

    `error` is why the merchant's ingest last failed, if none has finished since.
    """

    merchant: str | None = None
    stages: dict[str, StageRecord] = {}
    complete: dict[str, Artifact] = {}
    ingested: datetime | None = None
    error: str | None = None

    def every_artifact(self) -> list[tuple[str, Artifact]]:
        return [*self.complete.items(), *(each for record in self.stages.values() for each in record.outputs.items())]

    def artifacts(self) -> dict[str, Artifact]:
        """The latest of each. A stage that adds to a table counts only for the version that it added to."""
        latest: dict[str, Artifact] = {}
        for record in self.stages.values():
            for name, artifact in record.outputs.items():
                if name not in latest or record.inputs[name] == [latest[name].digest]:
                    latest[name] = artifact
        return latest


class Scope:
    def __init__(self, workspace: Workspace, name: str, lock: Lock | None = None) -> None:
        self.workspace = workspace
        self.name = name
        self._lock = lock
        self._folder = workspace.store / "stages" / name
        self._file = self._folder / "state.json"

    def load(self) -> ScopeState:
        return ScopeState.model_validate_json(self._file.read_bytes()) if self._file.exists() else ScopeState()

    def save(self, state: ScopeState) -> None:
        self._check_lock()
        write_atomically(self._file, state.model_dump_json(indent=1).encode())

    def _check_lock(self) -> None:
        if self._lock:
            self._lock.check()

    def artifact(self, path: Place, digest: str) -> Artifact:
        """For a file or folder in one of `new_folder`'s."""
        return Artifact(path=f"store/stages/{self.name}/{path.parent.name}/{path.name}", digest=digest)

    def new_folder(self, stage: str) -> Place:
        folder = self._folder / f"{stage}-{uuid.uuid4().hex[:12]}"
        folder.mkdir(parents=True)
        return folder

    def sweep(self) -> None:
        """Remove the outputs that were replaced or never finished. Hold this scope's lock and the catalog's."""
        folders = children(self._folder, "*-*")
        used = {(self.workspace.root / artifact.path).parent for _, artifact in self.load().every_artifact()}
        self._check_lock()
        for folder in set(folders) - used:
            remove_folder(folder)


def merchant_states(workspace: Workspace) -> list[ScopeState]:
    folders = children(workspace.store / "stages", "merchant-*")
    states = each_of(folders, lambda folder: Scope(workspace, folder.name).load())
    return sorted((state for state in states if state.merchant), key=lambda state: state.merchant or "")


def read_tables(paths: Iterable[Place], columns: list[str] | None = None) -> pa.Table:
    """One table from the same table of several merchants."""
    return pa.concat_tables(each_of(list(paths), lambda path: open_parquet(path).read(columns)))
