"""People's decisions, as the stages read them."""

from collections import defaultdict

import pyarrow as pa

from pipelines.database.connection import Database, Row
from pipelines.tables import ACCEPTED_TABLES
from pipelines.workers.jobs import Attribute, Decided
from pipelines.workspace.files import fingerprint, write_atomically
from pipelines.workspace.layout import Workspace


def definition_id(attribute: Row) -> str:
    """Changes with all that decides which products match."""
    return fingerprint([attribute[key] for key in ("space_id", "queries", "threshold", "allowed", "barred")])[:16]


def read_decided(database: Database) -> Decided:
    if not database.exists:
        return Decided([], {})
    with database.reading() as transaction:
        attributes, assigned, candidates = map(
            transaction.rows, ("attributes", "product_attributes", "candidate_decisions")
        )
    held = defaultdict(list)
    for row in assigned:
        held[row["attribute_id"]].append((row["merchant"], row["product_id"], row["photo_hashes"] or []))
    fields = ("attribute_id", "name", "definition_id", "space_id", "queries", "threshold", "allowed", "barred")
    return Decided(
        [Attribute(**{key: row[key] for key in fields}, products=held[row["attribute_id"]]) for row in attributes],
        {row["candidate_id"]: [tuple(member) for member in row["members"]] for row in candidates},
    )


def read_accepted_tables(database: Database) -> dict[str, pa.Table]:
    """Both as they were at one moment."""
    if not database.exists:
        return {name: schema.empty_table() for name, schema in ACCEPTED_TABLES.items()}
    with database.reading() as transaction:
        return {name: pa.Table.from_pylist(transaction.rows(name), schema) for name, schema in ACCEPTED_TABLES.items()}


def restore_space(database: Database, workspace: Workspace, space_id: str) -> None:
    """The database keeps each attribute's space, so that decisions survive the loss of the workspace's folder."""
    if not workspace.space(space_id).exists():
        for row in database.rows("spaces", space_id=space_id):
            write_atomically(workspace.space(space_id), row["content"])
