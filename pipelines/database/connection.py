"""Transactions on SQLite or on one schema of PostgreSQL, which is migrated first."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    MetaData,
    NullPool,
    Table,
    create_engine,
    event,
    func,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateSchema

from pipelines.errors import PinstripeError

Row = dict[str, Any]

# SQLite has one writer at a time, and a large release takes minutes to load.
_BUSY_SECONDS = 900
_LATEST = max(path.name[:4] for path in Path(__file__).with_name("migrations").glob("versions/0*.py"))
_VERSION_TABLE = "alembic_version"
_OWN_TABLES = {_VERSION_TABLE, "release", "candidate_patches"}


@dataclass(frozen=True)
class Transaction:
    connection: Connection
    _metadata: MetaData

    def table(self, name: str) -> Table:
        return self._metadata.tables[name]

    def matching(self, name: str, where: Row) -> list[Any]:
        return [self.table(name).c[column] == value for column, value in where.items()]

    def rows(self, name: str, /, **where: Any) -> list[Row]:
        """In the order of the table's key."""
        table = self.table(name)
        return self.all(select(table).where(*self.matching(name, where)).order_by(*table.primary_key))

    def all(self, query: Any) -> list[Row]:
        result = self.connection.execute(query)
        columns = list(map(str, result.keys()))
        return [dict(zip(columns, row, strict=True)) for row in result]


class Database:
    """A `schema` is given for PostgreSQL, and nothing outside it is touched."""

    def __init__(self, url: URL, schema: str | None = None) -> None:
        self.url, self.schema = url, schema

    @classmethod
    def sqlite(cls, file: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(file)))

    def __str__(self) -> str:
        return f"{without_password(self.url)}, schema {self.schema}" if self.schema else str(self.url.database)

    @property
    def exists(self) -> bool:
        return bool(self.schema) or Path(str(self)).exists()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One state of the database, which never waits for a writer."""
        metadata = self._metadata
        with self._begin(None) as connection:
            yield Transaction(connection, metadata)

    @contextmanager
    def writing(self, lock: str = "decisions") -> Iterator[Transaction]:
        """All or nothing. Writers that name the same lock take turns; in SQLite, all of them do."""
        metadata = self._metadata
        with self._begin(lock) as connection:
            yield Transaction(connection, metadata)

    def rows(self, name: str, /, **where: Any) -> list[Row]:
        if not self.exists:
            return []
        with self.reading() as transaction:
            return transaction.rows(name, **where)

    @cached_property
    def engine(self) -> Engine:
        options = {"json_serializer": partial(json.dumps, ensure_ascii=False), "poolclass": NullPool}
        if self.schema:
            return create_engine(self.url, connect_args={"client_encoding": "utf8"}, **options)
        # The driver's own transactions leave CREATE TABLE out, so they are off and `_begin` sends BEGIN.
        engine = create_engine(self.url, connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS}, **options)
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA journal_mode=WAL"))
        return engine

    @contextmanager
    def readable_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            # That is all SQLite says when there is no room for its journal.
            hint = ": is the disk full?" if str(cause) == "disk I/O error" else ""
            raise PinstripeError(f"the database {self}: {' '.join(str(cause).split())}{hint}") from None

    @contextmanager
    def _begin(self, lock: str | None) -> Iterator[Connection]:
        with self.readable_errors(), self.engine.begin() as connection:
            if not self.schema:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if lock else "BEGIN")
            else:
                level = "READ COMMITTED" if lock else "REPEATABLE READ"
                connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL {level}")
                connection.execute(select(func.set_config("search_path", func.quote_ident(self.schema), True)))
                if lock:
                    key = zlib.crc32(f"pinstripe {self.schema} {lock}".encode())
                    connection.execute(select(func.pg_advisory_xact_lock(key)))
            yield connection

    @cached_property
    def _metadata(self) -> MetaData:
        with self._begin(None) as connection:
            version = self._version(connection)
        if version != _LATEST:
            with self._begin("migrations") as connection:
                self._migrate(connection)
        with self._begin(None) as connection:
            metadata = MetaData()
            metadata.reflect(connection, resolve_fks=False)
            return metadata

    def _version(self, connection: Connection) -> str | None:
        tables = set(inspect(connection).get_table_names(self.schema))
        if tables >= _OWN_TABLES:
            return str(connection.scalar(text(f"SELECT version_num FROM {_VERSION_TABLE}")))
        if tables and self.schema:
            raise PinstripeError(f"the database {self} already holds {min(tables)}: give database.schema a new name")
        return None

    def _migrate(self, connection: Connection) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        if self.schema and not inspect(connection).has_schema(self.schema):
            connection.execute(CreateSchema(self.schema))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "pipelines.database:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise PinstripeError(f"the database {self} is from a later Pinstripe: {error}") from error


def without_password(url: URL) -> str:
    query = {key: value for key, value in url.query.items() if "password" not in key}
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database, query).render_as_string()
