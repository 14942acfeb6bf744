"""The product × attribute matrix: the one view whose columns change with the attributes."""

from sqlalchemy import Connection, and_, case, column, func, inspect, quoted_name, select, table
from sqlalchemy.schema import CreateView

from pipelines.database.connection import Transaction

MATRIX = "product_attribute_matrix"
# PostgreSQL allows 1,600 columns and SQLite 2,000.
MATRIX_ATTRIBUTES = 1500
_KEY = ("merchant", "product_id")
_IDENTIFIER_BYTES = 63


def column_name(name: str, attribute_id: str) -> str:
    """The name itself, unless PostgreSQL would cut it short or the view needs it."""
    if len(name.encode()) <= _IDENTIFIER_BYTES and name.lower() not in _KEY:
        return name
    return f"{name.encode()[: _IDENTIFIER_BYTES - 9].decode(errors='ignore')}_{attribute_id[:8]}"


def refresh_matrix(transaction: Transaction) -> None:
    connection, products, attributes = transaction.connection, *map(transaction.table, ("products", "attributes"))
    oldest = select(*attributes.c["attribute_id", "column_name"]).order_by(*attributes.c["created_at", "attribute_id"])
    names = {row["attribute_id"]: row["column_name"] for row in transaction.all(oldest.limit(MATRIX_ATTRIBUTES))}
    ranked = table("attribute_percentiles", *map(column, (*_KEY, "attribute_id", "percentile")))
    columns = [
        func.max(case((ranked.c.attribute_id == attribute_id, ranked.c.percentile))).label(quoted_name(name, True))
        for attribute_id, name in names.items()
    ]
    joined = products.outerjoin(ranked, and_(*(products.c[key] == ranked.c[key] for key in _KEY)))
    query = select(*products.c[_KEY], *columns).select_from(joined).group_by(*products.c[_KEY])
    kept = connection.dialect.name == "postgresql" and _make_replaceable(connection, [*_KEY, *names.values()])
    if not kept:
        connection.exec_driver_sql(f"DROP VIEW {MATRIX}")
    connection.execute(CreateView(query, MATRIX, or_replace=kept))


def _make_replaceable(connection: Connection, wanted: list[str]) -> bool:
    """Dropping a view loses its grants and fails if another is built on it, so only a removed column does that."""
    present = [each["name"] for each in inspect(connection).get_columns(MATRIX)]
    renamed = [(old, new) for old, new in zip(present, wanted, strict=False) if old != new]
    if len(present) == len(wanted) and len(renamed) == 1:
        old, new = map(connection.dialect.identifier_preparer.quote_identifier, renamed[0])
        connection.exec_driver_sql(f"ALTER VIEW {MATRIX} RENAME COLUMN {old} TO {new}")
        return True
    return present == wanted[: len(present)]
