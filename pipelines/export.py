"""Reading any stage's tables out of a workspace."""

import csv
import json
import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.errors import PinstripeError
from pipelines.stages.chain import CHAIN
from pipelines.tables import FORMULA_STARTS, TABLES
from pipelines.workspace.files import atomic
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.state import Scope, merchant_states, read_tables

_ROWS_AT_ONCE = 10_000


def read_table(name: str, *, workspace: str | os.PathLike[str] = "workspace") -> pa.Table:
    """The latest version of a table, for all merchants, whether or not it has been published."""
    if name not in TABLES:
        raise PinstripeError(f"{name!r} is not a table: choose from {', '.join(TABLES)}")
    opened = Workspace.open(workspace)
    found = [state.artifacts().get(name) for state in (*merchant_states(opened), Scope(opened, CATALOG).load())]
    if not any(found):
        stage = next(stage.name for stage in CHAIN if name in stage.writes)
        raise PinstripeError(f"there is no {name} table yet: the {stage} stage has not run in {workspace}")
    return read_tables(opened.root / artifact.path for artifact in found if artifact)


def export(name: str, output: str | os.PathLike[str], *, workspace: str | os.PathLike[str] = "workspace") -> int:
    """Write a table in the format that the output's suffix names, and return the number of rows."""
    writers = {".parquet": pq.write_table, ".csv": _write_csv, ".jsonl": _write_json_lines}
    write = writers.get(Path(output).suffix.lower())
    if write is None:
        raise PinstripeError(f"the output's name must end in one of {', '.join(writers)}: {output}")
    table = read_table(name, workspace=workspace)
    try:
        with atomic(Path(output)) as partial:
            write(table, partial)
    except OSError as error:
        raise PinstripeError(f"cannot write {output}: {error.strerror}") from error
    return len(table)


def _write_json_lines(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in table.to_batches(_ROWS_AT_ONCE):
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in batch.to_pylist())


def _write_csv(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.column_names)
        for batch in table.to_batches(_ROWS_AT_ONCE):
            writer.writerows(map(_csv_cell, row.values()) for row in batch.to_pylist())


def _csv_cell(value: Any) -> Any:
    """Lists become JSON, and an apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
