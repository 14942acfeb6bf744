"""What a workspace holds, and how its latest runs went."""

import os
from datetime import UTC, datetime

from pydantic import BaseModel

from pipelines.settings import Config, load_settings
from pipelines.workspace.files import files_under
from pipelines.workspace.layout import Workspace
from pipelines.workspace.runs import RunReport, load_runs
from pipelines.workspace.state import merchant_states


class Status(BaseModel):
    """By merchant: its number of products, when its last ingest finished, and why a later one failed.

    `published` is the current release's folder, and `published_at` when that was written.
    """

    merchants: dict[str, int]
    ingested: dict[str, datetime | None]
    failing: dict[str, str]
    published: str | None
    published_at: datetime | None
    database: str | None
    runs: list[RunReport]


def status(*, workspace: str | os.PathLike[str] = "workspace", runs: int = 10, config: Config = None) -> Status:
    """The state of a workspace, with its latest runs, newest first."""
    from pipelines.database.location import remembered_database

    opened = Workspace.open(workspace, load_settings(config).database)
    release, states = opened.current_release(), {str(state.merchant): state for state in merchant_states(opened)}
    database = remembered_database(opened) if release or states else None
    written = max((file.modified for file in files_under(release)), default=0) if release else 0
    return Status(
        merchants={
            name: state.stages["parse"].outcome.made["products"] for name, state in states.items() if state.stages
        },
        ingested={name: state.ingested for name, state in states.items()},
        failing={name: state.error for name, state in states.items() if state.error},
        published=str(release) if release else None,
        published_at=datetime.fromtimestamp(written, UTC) if written else None,
        database=str(database) if database and database.exists else None,
        runs=load_runs(opened, runs),
    )
