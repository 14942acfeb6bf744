"""Transactions on the workspace's database, which is migrated first."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, NullPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from pipelines.errors import PinstripeError

_BUSY_SECONDS = 60


@contextmanager
def transaction(database: Path) -> Iterator[Connection]:
    """All or nothing, migrations included."""
    engine = create_engine(
        URL.create("sqlite", database=str(database)),
        # The driver's own transactions leave CREATE TABLE out, so they are off and BEGIN is sent below.
        connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
        json_serializer=partial(json.dumps, ensure_ascii=False),
        poolclass=NullPool,
    )

    @event.listens_for(engine, "connect")
    def let_readers_in_during_writes(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode=WAL")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    try:
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "pipelines.database:migrations")
            command.upgrade(config, "head")
            yield connection
    except DBAPIError as error:
        raise PinstripeError(f"cannot write the database {database}: {error.orig}") from error
    except CommandError as error:
        raise PinstripeError(f"the database {database} is from a later Pinstripe: {error}") from error
