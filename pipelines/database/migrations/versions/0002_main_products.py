"""Each product's confidence, and people's corrections of main boxes."""

from alembic import op
from sqlalchemy import JSON, Column, DateTime, Double, Integer, Text, func

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "main_products",
        Column("merchant", Text, primary_key=True),
        Column("product_id", Text, primary_key=True),
        Column("confidence", Double),
        Column("photos", Integer),
        Column("photos_with_product", Integer),
    )
    op.create_table(
        "box_corrections",
        Column("merchant", Text, primary_key=True),
        Column("product_id", Text, primary_key=True),
        Column("photo_hash", Text, primary_key=True),
        Column("main_boxes", JSON, nullable=False),
        Column("author", Text),
        Column("corrected_at", DateTime, server_default=func.now()),
    )
