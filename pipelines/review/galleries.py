"""Products' photos with their main boxes, and people's corrections of those."""

from collections import defaultdict

from pydantic_core import to_jsonable_python
from sqlalchemy import exists, func, select

from pipelines.database.connection import Row, Transaction
from pipelines.database.journal import Action, recorded
from pipelines.errors import ConflictError
from pipelines.learning.box_table import checked_box
from pipelines.product_finder import Product, key_of
from pipelines.review.shapes import Correction
from pipelines.review.snapshot import Review
from pipelines.tables import CORNERS
from pipelines.workspace.files import fingerprint

GALLERIES_AT_ONCE = 12


def gallery_of(transaction: Transaction, product: Product) -> Row:
    """A correction shows at once, before a run has taken it in."""
    where = {"merchant": product[0], "product_id": product[1]}
    corrections = transaction.rows("box_corrections", **where)
    boxes: dict[str, dict[tuple[float, ...], bool]] = defaultdict(dict)
    for row in sorted(transaction.rows("boxes", **where), key=lambda row: row["position"]):
        box = tuple(row[corner] for corner in CORNERS)
        boxes[row["photo_hash"]][box] = boxes[row["photo_hash"]].get(box) or row["is_main"]
    corrected = {row["photo_hash"]: row for row in corrections}
    photos = [
        {
            "photo_hash": photo_hash,
            "main": corrected[photo_hash]["main_boxes"] if photo_hash in corrected else [*filter(found.get, found)],
            "proposed": list(found),
            "corrected_by": corrected.get(photo_hash, {}).get("author"),
        }
        for photo_hash, found in boxes.items()
    ]
    return where | {"photos": photos, "opened": fingerprint(to_jsonable_python(corrections))}


def list_galleries(review: Review, merchant: str, checked: bool, offset: int) -> Row:
    """Least confident first. A gallery is checked while each of its photos has a correction."""
    with review.database.reading() as transaction:
        main, images, corrections = map(transaction.table, ("main_products", "images", "box_corrections"))
        key = ("merchant", "product_id")
        corrected = exists().where(*(corrections.c[name] == images.c[name] for name in (*key, "photo_hash")))
        open_photo = exists().where(
            *(images.c[name] == main.c[name] for name in key), images.c.status == "ok", ~corrected
        )
        query = select(main).where(~open_photo if checked else open_photo)
        query = query.filter_by(merchant=merchant) if merchant else query
        total = transaction.connection.scalar(select(func.count()).select_from(query.subquery()))
        rows = transaction.all(query.order_by(*main.c["confidence", *key]).offset(offset).limit(GALLERIES_AT_ONCE))
        items = [review.snapshot.card(key_of(row)) | row | gallery_of(transaction, key_of(row)) for row in rows]
    return {"total": total, "items": items, "page": GALLERIES_AT_ONCE}


def correct(review: Review, author: str, correction: Correction) -> Action:
    title = review.snapshot.card(correction.key)["title"]
    with recorded(review.database, author) as action:
        gallery = gallery_of(action.transaction, correction.key)
        if gallery["opened"] != correction.opened:
            raise ConflictError("Someone else has just corrected this product. Their boxes are shown now.")
        if not correction.boxes.keys() <= {photo["photo_hash"] for photo in gallery["photos"]}:
            raise ConflictError("A run has changed this product's photos. The new ones are shown now.")
        for photo_hash, boxes in correction.boxes.items():
            main = [[round(edge, 6) for edge in checked_box(title, box)] for box in boxes]
            where = {"merchant": correction.merchant, "product_id": correction.product_id, "photo_hash": photo_hash}
            action.replace(
                "box_corrections", where, [{"main_boxes": main, "author": author, "corrected_at": action.at}]
            )
        action.summary = f"Set the main boxes of “{title}”"
    return action
