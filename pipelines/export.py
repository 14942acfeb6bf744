"""Reading any stage's tables out of a workspace."""

import csv
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.errors import PinstripeError
from pipelines.settings import Config, load_settings
from pipelines.stages.chain import CHAIN
from pipelines.stages.retired import current_rows
from pipelines.tables import ACCEPTED_TABLES, FORMULA_STARTS, TABLES
from pipelines.workspace.files import Place, atomic
from pipelines.workspace.layout import CATALOG, Workspace
from pipelines.workspace.state import Scope, merchant_states

_ROWS_AT_ONCE = 10_000


def read_table(name: str, *, workspace: str | os.PathLike[str] = "workspace", config: Config = None) -> pa.Table:
    """The latest version of a table, for all merchants, whether or not it has been published."""
    if name not in TABLES | ACCEPTED_TABLES:
        raise PinstripeError(f"{name!r} is not a table: choose from {', '.join(TABLES | ACCEPTED_TABLES)}")
    opened = Workspace.open(workspace, load_settings(config).database)
    if name in ACCEPTED_TABLES:
        from pipelines.database.decisions import read_accepted_tables
        from pipelines.database.location import open_database

        return read_accepted_tables(open_database(opened))[name]
    merchants = merchant_states(opened)
    latest = [state.artifacts() for state in (*merchants, Scope(opened, CATALOG).load())]

    def files_of(table: str) -> list[Place]:
        # The catalog's tables go with the products that it is published with.
        held = [state.complete for state in merchants] if table == "products" != name else latest
        return [opened.root / artifacts[table].path for artifacts in held if table in artifacts]

    if not files_of(name):
        stage = next(stage.name for stage in CHAIN if name in stage.writes)
        raise PinstripeError(f"there is no {name} table yet: the {stage} stage has not run in {opened.root}")
    return pa.concat_tables(list(current_rows(name, files_of)) or [TABLES[name].empty_table()])


def export(
    name: str, output: str | os.PathLike[str], *, workspace: str | os.PathLike[str] = "workspace", config: Config = None
) -> int:
    """Write a table in the format that the output's suffix names, and return the number of rows."""
    writers = {".parquet": pq.write_table, ".csv": write_csv, ".jsonl": _write_json_lines}
    write = writers.get(Path(output).suffix.lower())
    if write is None:
        raise PinstripeError(f"the output's name must end in one of {', '.join(writers)}: {output}")
    table = read_table(name, workspace=workspace, config=config)
    write_file(Path(output), lambda path: write(table, path))
    return len(table)


def write_file(output: Path, write: Callable[[Path], object]) -> None:
    try:
        with atomic(output) as partial:
            write(partial)
    except OSError as error:
        raise PinstripeError(f"cannot write {output}: {error.strerror}") from error


def _write_json_lines(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in table.to_batches(_ROWS_AT_ONCE):
            file.writelines(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in batch.to_pylist())


def write_csv(table: pa.Table, path: Path) -> None:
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
