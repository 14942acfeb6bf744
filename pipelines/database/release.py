"""Replacing the database's tables with a release's."""

import io
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from sqlalchemy import delete, insert

from pipelines.database.connection import Database, Transaction
from pipelines.tables import TABLES
from pipelines.workspace.files import Place, open_parquet

ROWS_AT_ONCE = 50_000


def load_release(database: Database, release: Place) -> None:
    """In one transaction, and only if the database holds another release."""
    marker = [{"release_id": release.name}]
    with database.writing("release") as transaction:
        if transaction.rows("release") == marker:
            return
        for name in TABLES:
            transaction.connection.execute(delete(transaction.table(name)))
            for batch in open_parquet(release / f"{name}.parquet").iter_batches(ROWS_AT_ONCE):
                flat = [_as_json(column) if pa.types.is_list(column.type) else column for column in batch]
                _append(transaction, name, pa.table(flat, batch.column_names))
        transaction.connection.execute(delete(transaction.table("release")))
        transaction.connection.execute(insert(transaction.table("release")), marker)


def _append(transaction: Transaction, name: str, rows: pa.Table) -> None:
    """Past SQLAlchemy, whose handling of each value would take most of the time."""
    connection, columns = transaction.connection, ", ".join(f'"{column}"' for column in rows.column_names)
    if connection.dialect.name == "sqlite":
        values = list(zip(*(column.to_pylist() for column in rows), strict=True))
        connection.exec_driver_sql(
            f"INSERT INTO {name} ({columns}) VALUES ({', '.join('?' * rows.num_columns)})", values
        )
        return
    csv.write_csv(rows, text := io.BytesIO(), csv.WriteOptions(include_header=False))
    driver: Any = connection.connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {name} ({columns}) FROM STDIN (FORMAT csv)") as copy:
        copy.write(text.getvalue())


def _as_json(values: pa.Array) -> pa.Array:
    """Lists of texts or of structs of texts. Each distinct text is encoded once."""
    if pa.types.is_list(values.type):
        items = pa.ListArray.from_arrays(
            pc.subtract(values.offsets, values.offsets[0]), _as_json(values.flatten()), mask=values.is_null()
        )
        return pc.binary_join_element_wise("[", pc.binary_join(items, ", "), "]", "")
    if pa.types.is_struct(values.type):
        pairs = (
            pc.binary_join_element_wise(f'"{name}"', _as_json(values.field(name)), ": ") for name in values.type.names
        )
        return pc.binary_join_element_wise("{", pc.binary_join_element_wise(*pairs, ", "), "}", "")
    distinct = values.dictionary_encode()
    encoded = [json.dumps(text, ensure_ascii=False) for text in distinct.dictionary.to_pylist()]
    return pa.array(encoded, pa.string()).take(distinct.indices)
