"""More about each candidate, and the accepted attributes that candidates are compared with."""

from alembic import op
from sqlalchemy import JSON, Column, Double, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    added = {"alternative_names": JSON, "extractor": Text, "crowd_baskets": Integer, "crowd_support": Double}
    for name, kind in added.items():
        op.add_column("candidates", Column(name, kind))
    op.create_table("attributes", Column("attribute_id", Text, primary_key=True), Column("name", Text, nullable=False))
    op.create_table(
        "product_attributes",
        Column("attribute_id", Text, primary_key=True),
        Column("merchant", Text, primary_key=True),
        Column("product_id", Text, primary_key=True),
        Column("distance", Double),
        Column("coverage", Double),
    )
