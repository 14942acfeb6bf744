"""publish: all the tables, as one release in Parquet and in SQL."""

import shutil

import pyarrow.parquet as pq

from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.files import atomic
from pipelines.workspace.state import Outcome


def publish(step: Step) -> Outcome:
    # SQLAlchemy and Alembic take half a second to import, which `export` and `status` need not pay.
    from pipelines.database.release import load_release

    workspace = step.job.workspace
    release = workspace.published / step.key
    files = {name: release / f"{name}.parquet" for name in TABLES}
    for name, file in files.items():
        if not file.exists():
            with atomic(file) as partial, pq.ParquetWriter(partial, TABLES[name]) as writer:
                for part in step.inputs[name]:
                    writer.write_table(pq.ParquetFile(part).read())
    load_release(workspace.database, release)

    previous = workspace.current_release()
    if previous != release:
        workspace.make_current(release)
        # The previous release stays, for a reader who is in the middle of it.
        for folder in workspace.published.glob("?" * len(release.name)):
            if folder not in (release, previous):
                shutil.rmtree(folder, ignore_errors=True)
    rows = sum(pq.read_metadata(file).num_rows for file in files.values())
    return Outcome(taken={"tables": len(files)}, made={"rows": rows})


PUBLISH = Stage("publish", publish, reads=tuple(TABLES), writes=(), outside=True)
