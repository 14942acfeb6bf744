"""An object store has no locks, so a workspace there keeps them in PostgreSQL."""

from contextlib import suppress

from sqlalchemy import BigInteger, func, literal, select
from sqlalchemy.exc import SQLAlchemyError

from pipelines.database.connection import Database
from pipelines.errors import PinstripeError
from pipelines.workspace.files import fingerprint

# With these the server frees the lock of a machine that has vanished within two minutes, and never that of a quiet one.
_SESSION = {"tcp_keepalives_idle": 60, "tcp_keepalives_interval": 10, "tcp_keepalives_count": 6}


class AdvisoryLock:
    """It lasts as long as its connection."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._key = database, literal(int(fingerprint(name)[:15], 16), BigInteger)
        with database.readable_errors():
            self._connection = database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            for setting, value in _SESSION.items():
                self._connection.execute(select(func.set_config(setting, str(value), False)))

    def try_to_take(self) -> bool:
        with self._database.readable_errors():
            return bool(self._connection.scalar(select(func.pg_try_advisory_lock(self._key))))

    def check(self) -> None:
        try:
            self._connection.execute(select(1))
        except SQLAlchemyError:
            raise PinstripeError(
                f"the connection to {self._database} broke, and this run's lock with it: run again"
            ) from None

    def release(self) -> None:
        with suppress(SQLAlchemyError):
            self._connection.execute(select(func.pg_advisory_unlock_all()))
        with suppress(SQLAlchemyError):
            self._connection.close()
