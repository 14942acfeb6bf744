"""publish: all the tables, as one release in Parquet and in SQL."""

import pyarrow as pa
from pydantic_core import to_jsonable_python

from pipelines.stages.base import Stage, Step
from pipelines.stages.retired import current_rows
from pipelines.tables import ACCEPTED_TABLES, TABLES
from pipelines.workspace.files import fingerprint, open_parquet, parquet_writer, remove_folder
from pipelines.workspace.state import Outcome


def publish(step: Step) -> Outcome:
    from pipelines.database.decisions import read_accepted_tables
    from pipelines.database.release import load_release

    workspace, accepted = step.job.workspace, read_accepted_tables(step.job.database)
    release = workspace.published / fingerprint(
        step.key, to_jsonable_python([each.to_pydict() for each in accepted.values()])
    )
    files = {name: release / f"{name}.parquet" for name in TABLES | ACCEPTED_TABLES}
    for name, schema in (TABLES | ACCEPTED_TABLES).items():
        if not files[name].exists():
            parts = [accepted[name]] if name in accepted else current_rows(name, step.inputs.__getitem__)
            with parquet_writer(files[name], schema) as writer:
                for part in parts:
                    # An earlier release's output lacks the columns that have been added since.
                    writer.write_table(pa.concat_tables([schema.empty_table(), part], promote_options="default"))
    load_release(step.job.database, release)

    previous = workspace.current_release()
    if previous != release:
        workspace.make_current(release)
        # The previous release stays, for a reader who is in the middle of it.
        for folder in workspace.published.glob("?" * len(release.name)):
            if folder not in (release, previous):
                remove_folder(folder)
    rows = sum(open_parquet(file).metadata.num_rows for file in files.values())
    return Outcome(taken={"tables": len(files)}, made={"rows": rows})


PUBLISH = Stage("publish", publish, reads=tuple(TABLES), writes=(), outside=True)
