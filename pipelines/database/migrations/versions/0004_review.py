"""All that the review app decides, the matches that it offers, and the three views."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Double, Integer, LargeBinary, PrimaryKeyConstraint, Text

revision = "0004"
down_revision = "0003"

_HOLDER = {"attribute_id": Text, "merchant": Text, "product_id": Text}
_SIGNED = {"author": Text, "decided_at": DateTime}

_PERCENTILES = """
SELECT merchant, product_id, attribute_id, name, distance, coverage,
       PERCENT_RANK() OVER (PARTITION BY attribute_id ORDER BY distance) AS percentile
FROM product_attributes JOIN attributes USING (attribute_id) JOIN products USING (merchant, product_id)"""

_PLACES = ", ".join(f"MAX(CASE place WHEN {place} THEN name END) AS attribute_{place}" for place in range(1, 6))
_TOP_FIVE = f"""
SELECT merchant, product_id, {_PLACES}
FROM products LEFT JOIN (
    SELECT merchant, product_id, name,
           ROW_NUMBER() OVER (PARTITION BY merchant, product_id ORDER BY percentile, attribute_id) AS place
    FROM attribute_percentiles
) AS ranked USING (merchant, product_id)
GROUP BY merchant, product_id"""


def _create(table: str, key: tuple[str, ...], /, **columns: Any) -> None:
    op.create_table(table, *(Column(name, kind) for name, kind in columns.items()), PrimaryKeyConstraint(*key))


def _add(table: str, /, **columns: Any) -> None:
    for name, kind in columns.items():
        op.add_column(table, Column(name, kind))


def upgrade() -> None:
    _add(
        "attributes",
        column_name=Text,
        quality=Integer,
        threshold=Double,
        allowed=JSON,
        barred=JSON,
        space_id=Text,
        queries=JSON,
        definition_id=Text,
        candidate_id=Text,
        author=Text,
        created_at=DateTime,
    )
    _add("product_attributes", photo_hashes=JSON, confirmed_by=Text, confirmed_at=DateTime)
    _create(
        "attribute_patches",
        ("attribute_id", "position"),
        **_HOLDER,
        position=Integer,
        role=Text,
        photo_hash=Text,
        box=JSON,
        crop=JSON,
        vector=JSON,
    )
    _create("attribute_exclusions", (*_HOLDER,), **_HOLDER)
    _create(
        "offer_answers",
        (*_HOLDER, "photo_hash"),
        **_HOLDER,
        photo_hash=Text,
        confirmed=Boolean,
        predictors=JSON,
        **_SIGNED,
    )
    _create(
        "candidate_decisions",
        ("candidate_id",),
        candidate_id=Text,
        accepted=Boolean,
        name=Text,
        reason=Text,
        members=JSON,
        patches=JSON,
        **_SIGNED,
    )
    _create("spaces", ("space_id",), space_id=Text, content=LargeBinary)
    op.create_table(
        "review_log",
        Column("action_id", Integer, primary_key=True, autoincrement=False),
        Column("at", DateTime),
        Column("author", Text),
        Column("summary", Text),
        Column("attribute_id", Text),
        Column("undone_by", Integer),
        Column("changes", JSON),
    )
    _create(
        "attribute_matches",
        (*_HOLDER, "photo_hash"),
        **_HOLDER,
        photo_hash=Text,
        definition_id=Text,
        distance=Double,
        coverage=Double,
    )
    op.create_index("product_attributes_by_product", "product_attributes", ["merchant", "product_id"])
    op.create_index("review_log_by_attribute", "review_log", ["attribute_id"])
    op.execute(f"CREATE VIEW attribute_percentiles AS {_PERCENTILES}")
    op.execute(f"CREATE VIEW product_top_attributes AS {_TOP_FIVE}")
    op.execute("CREATE VIEW product_attribute_matrix AS SELECT merchant, product_id FROM products")
