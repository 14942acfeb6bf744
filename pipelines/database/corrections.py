"""People's corrections of main boxes."""

from pathlib import Path
from typing import Any

from sqlalchemy import MetaData, Table, select

from pipelines.database.connection import transaction


def read_corrections(database: Path) -> list[dict[str, Any]]:
    if not database.exists():
        return []
    with transaction(database) as connection:
        table = Table("box_corrections", MetaData(), autoload_with=connection)
        return [dict(row) for row in connection.execute(select(table)).mappings()]
