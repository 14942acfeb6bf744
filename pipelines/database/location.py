"""Which database a workspace uses. It remembers, so that a command without its settings cannot miss the decisions."""

import json
from pathlib import Path

from sqlalchemy import func, insert, make_url, select
from sqlalchemy.exc import ArgumentError

from pipelines.database.connection import Database, Transaction, without_password
from pipelines.database.views import refresh_matrix
from pipelines.errors import PinstripeError
from pipelines.workspace.files import write_atomically
from pipelines.workspace.layout import Workspace

DECISION_TABLES = (
    "attributes",
    "attribute_patches",
    "attribute_exclusions",
    "product_attributes",
    "offer_answers",
    "candidate_decisions",
    "box_corrections",
    "spaces",
    "review_log",
)


def _postgresql(url: str, schema: str) -> Database:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if not parsed or parsed.get_backend_name() not in ("postgresql", "postgres") or "@" in (parsed.host or ""):
        raise PinstripeError("database.url must look like postgresql://user:password@host/name, with @ written %40")
    return Database(parsed.set(drivername="postgresql+psycopg"), schema)


def remembered_database(workspace: Workspace) -> Database:
    """Without a password, which libpq looks for in PGPASSWORD and ~/.pgpass."""
    if workspace.database_pointer.exists():
        return _postgresql(**json.loads(workspace.database_pointer.read_bytes()))
    return Database.sqlite(workspace.sqlite_file)


def named_database(workspace: Workspace) -> Database:
    """The one in the settings that the workspace was opened with, or else the one last used."""
    url, schema = workspace.database.url, workspace.database.schema_name
    return _postgresql(url.get_secret_value(), schema) if url else remembered_database(workspace)


def open_database(workspace: Workspace) -> Database:
    """The named one. Decisions follow the workspace to a new one."""
    wanted, pointer = named_database(workspace), workspace.database_pointer
    if not workspace.database.url:
        return wanted
    with workspace.lock("database", on_wait=lambda: None):
        previous = remembered_database(workspace) if pointer.exists() or isinstance(pointer, Path) else None
        if str(previous) != str(wanted):
            if previous:
                same_server = previous.schema and without_password(previous.url) == without_password(wanted.url)
                _move_decisions(Database(wanted.url, previous.schema) if same_server else previous, wanted)
            write_atomically(
                pointer, json.dumps({"url": without_password(wanted.url), "schema": wanted.schema}).encode()
            )
    return wanted


def _decided(transaction: Transaction) -> bool:
    tables = map(transaction.table, DECISION_TABLES)
    return any(transaction.connection.scalar(select(func.count()).select_from(table)) for table in tables)


def _move_decisions(previous: Database, wanted: Database) -> None:
    with wanted.writing() as target:
        # One that has decisions is the same PostgreSQL under another name, or a restored copy.
        if not previous.exists or (previous.schema and _decided(target)):
            return
        with previous.reading() as source:
            held = {name: source.rows(name) for name in DECISION_TABLES}
        if not any(held.values()) or held == {name: target.rows(name) for name in DECISION_TABLES}:
            return
        if _decided(target):
            raise PinstripeError(f"both {previous} and {wanted} hold decisions: give database.schema a new name")
        for name, rows in held.items():
            if rows:
                target.connection.execute(insert(target.table(name)), rows)
        refresh_matrix(target)
