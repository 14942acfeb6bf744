"""Every decision is made through here, so that it has an author and can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import DateTime, delete, func, insert, select, update

from pipelines.database.connection import Database, Row, Transaction
from pipelines.database.views import refresh_matrix
from pipelines.errors import ConflictError, PinstripeError


@dataclass
class Action:
    transaction: Transaction
    author: str
    action_id: int
    at: datetime
    summary: str = ""
    attribute_id: str | None = None
    changes: list[dict[str, Any]] = field(default_factory=list)

    def replace(self, name: str, where: Row, rows: Sequence[Row]) -> None:
        """Put these rows, with `where`'s values added, in place of all those that have them."""
        transaction, table = self.transaction, self.transaction.table(name)
        before = transaction.rows(name, **where)
        transaction.connection.execute(delete(table).where(*transaction.matching(name, where)))
        if rows:
            transaction.connection.execute(insert(table), [row | where for row in rows])
        change = {"table": name, "where": where, "before": before, "after": transaction.rows(name, **where)}
        self.changes.append(to_jsonable_python(change))


@contextmanager
def recorded(database: Database, author: str) -> Iterator[Action]:
    """One transaction. The block sets the action's `summary`."""
    with database.writing() as transaction:
        log = transaction.table("review_log")
        last = transaction.connection.scalar(select(func.max(log.c.action_id))) or 0
        yield (action := Action(transaction, author, last + 1, datetime.now(UTC).replace(tzinfo=None)))
        if any(change["table"] == "attributes" for change in action.changes):
            _check_names(transaction)
            refresh_matrix(transaction)
        entry = {name: value for name, value in vars(action).items() if name in log.c}
        transaction.connection.execute(insert(log), entry)


def _check_names(transaction: Transaction) -> None:
    seen = set()
    for name in transaction.connection.scalars(select(transaction.table("attributes").c.name)):
        if name.casefold() in seen:
            raise ConflictError(f"There is already an attribute called “{name}”.")
        seen.add(name.casefold())


def undo(database: Database, author: str, action_id: int) -> Action:
    """Refused if anything that the action wrote has changed since. An undoing can itself be undone."""
    with recorded(database, author) as action:
        transaction = action.transaction
        if not (found := transaction.rows("review_log", action_id=action_id)):
            raise PinstripeError("There is no such action.")
        (entry,) = found
        if entry["undone_by"]:
            raise ConflictError("That has already been undone.")
        for change in reversed(entry["changes"]):
            name, where = change["table"], change["where"]
            if to_jsonable_python(transaction.rows(name, **where)) != change["after"]:
                raise ConflictError("That has been changed since. Undo the later change first, under History.")
            dates = [column.name for column in transaction.table(name).c if isinstance(column.type, DateTime)]
            rows = [
                row | {key: row[key] and datetime.fromisoformat(row[key]) for key in dates} for row in change["before"]
            ]
            action.replace(name, where, rows)
        log = transaction.table("review_log")
        transaction.connection.execute(update(log).filter_by(undone_by=action_id).values(undone_by=None))
        transaction.connection.execute(update(log).filter_by(action_id=action_id).values(undone_by=action.action_id))
        action.summary, action.attribute_id = f"Undid: {entry['summary']}", entry["attribute_id"]
    return action
