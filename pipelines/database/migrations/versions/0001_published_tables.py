"""The tables that `publish` fills."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, PrimaryKeyConstraint, Text

revision = "0001"
down_revision = None

_PRODUCT = {"merchant": Text, "product_id": Text}
_PHOTO = {**_PRODUCT, "position": Integer, "photo_hash": Text}
_BOX = {"x0": Double, "y0": Double, "x1": Double, "y1": Double}


def _create(table: str, key: tuple[str, ...] = (), /, **columns: Any) -> None:
    constraints = [PrimaryKeyConstraint(*key)] if key else []
    op.create_table(table, *(Column(name, kind) for name, kind in columns.items()), *constraints)


def upgrade() -> None:
    _create("release", ("release_id",), release_id=Text)
    _create(
        "products",
        (*_PRODUCT,),
        **_PRODUCT,
        title=Text,
        description=Text,
        categories=JSON,
        tags=JSON,
        price=Double,
        currency=Text,
        variant_ids=JSON,
    )
    _create("feed_problems", **_PRODUCT, feed=Text, line=Integer, status=Text, error=Text)
    _create("images", (*_PRODUCT, "position"), **_PHOTO, source=Text, variant_ids=JSON, status=Text, error=Text)
    _create("boxes", **_PHOTO, **_BOX, label=Text, score=Double, main_score=Double, is_main=Boolean)
    _create(
        "candidates",
        ("candidate_id",),
        candidate_id=Text,
        rank=Integer,
        suggested_name=Text,
        suggested_threshold=Double,
        novelty=Double,
        closest_label=Text,
        members=Integer,
        space_id=Text,
    )
    crop = {f"crop_{corner}": Double for corner in _BOX}
    _create("candidate_patches", candidate_id=Text, **_PRODUCT, photo_hash=Text, **_BOX, **crop)
    _create(
        "candidate_matches",
        ("candidate_id", *_PRODUCT),
        candidate_id=Text,
        **_PRODUCT,
        photo_hash=Text,
        distance=Double,
        coverage=Double,
        is_member=Boolean,
    )
    _create(
        "rules",
        antecedent=JSON,
        consequent=JSON,
        count=Integer,
        support=Double,
        confidence=Double,
        lift=Double,
        candidate_ids=JSON,
    )
    for table in ("boxes", "candidate_matches"):
        op.create_index(f"{table}_by_product", table, [*_PRODUCT])
    op.create_index("candidate_patches_by_candidate", "candidate_patches", ["candidate_id"])
