"""Replacing the database's tables with a release's."""

from pathlib import Path

import pyarrow.parquet as pq
from sqlalchemy import MetaData, Table, delete, insert, select

from pipelines.database.connection import transaction
from pipelines.tables import TABLES

ROWS_PER_INSERT = 10_000


def load_release(database: Path, release: Path) -> None:
    """In one transaction, and only if the database holds another release."""
    with transaction(database) as connection:
        metadata = MetaData()
        marker = Table("release", metadata, autoload_with=connection)
        if connection.scalar(select(marker.c.release_id)) == release.name:
            return
        for name in TABLES:
            table = Table(name, metadata, autoload_with=connection)
            connection.execute(delete(table))
            for batch in pq.ParquetFile(release / f"{name}.parquet").iter_batches(ROWS_PER_INSERT):
                connection.execute(insert(table), batch.to_pylist())
        connection.execute(delete(marker))
        connection.execute(insert(marker), {"release_id": release.name})
