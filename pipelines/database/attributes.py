"""The attributes that people have accepted."""

from pathlib import Path

from sqlalchemy import column, select, table

from pipelines.database.connection import transaction

_ATTRIBUTES = table("attributes", column("attribute_id"), column("name"))
_HOLDERS = table("product_attributes", column("attribute_id"), column("merchant"), column("product_id"))


def read_accepted(database: Path) -> list[tuple[str, str, str]]:
    """Rows of merchant, product id and attribute name, in order."""
    if not database.exists():
        return []
    query = select(_HOLDERS.c.merchant, _HOLDERS.c.product_id, _ATTRIBUTES.c.name).where(
        _HOLDERS.c.attribute_id == _ATTRIBUTES.c.attribute_id
    )
    with transaction(database) as connection:
        return sorted((merchant, product_id, name) for merchant, product_id, name in connection.execute(query))
