"""Replacing the database's tables with a release's."""

from sqlalchemy import delete, insert

from pipelines.database.connection import Database
from pipelines.tables import TABLES
from pipelines.workspace.files import Place, open_parquet

ROWS_PER_INSERT = 10_000


def load_release(database: Database, release: Place) -> None:
    """In one transaction, and only if the database holds another release."""
    marker = [{"release_id": release.name}]
    with database.writing("release") as transaction:
        if transaction.rows("release") == marker:
            return
        for name in TABLES:
            transaction.connection.execute(delete(table := transaction.table(name)))
            for batch in open_parquet(release / f"{name}.parquet").iter_batches(ROWS_PER_INSERT):
                transaction.connection.execute(insert(table), batch.to_pylist())
        transaction.connection.execute(delete(transaction.table("release")))
        transaction.connection.execute(insert(transaction.table("release")), marker)
