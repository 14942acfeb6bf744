"""What a workspace holds, and how its latest runs went."""

import os

from pydantic import BaseModel

from pipelines.workspace.layout import Workspace
from pipelines.workspace.runs import RunReport, load_runs
from pipelines.workspace.state import merchant_states


class Status(BaseModel):
    """`merchants` gives each one's number of products; `published` is the current release's folder."""

    merchants: dict[str, int]
    published: str | None
    database: str | None
    runs: list[RunReport]


def status(*, workspace: str | os.PathLike[str] = "workspace", runs: int = 10) -> Status:
    """The state of a workspace, with its latest runs, newest first."""
    from pipelines.database.location import remembered_database

    opened = Workspace.open(workspace)
    release, database = opened.current_release(), remembered_database(opened)
    return Status(
        merchants={
            state.merchant: state.stages["parse"].outcome.made["products"]
            for state in merchant_states(opened)
            if state.merchant
        },
        published=str(release) if release else None,
        database=str(database) if database.exists else None,
        runs=load_runs(opened, runs),
    )
