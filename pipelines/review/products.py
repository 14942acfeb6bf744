"""Finding products, and all that is known of one."""

from sqlalchemy import select

from pipelines.database.connection import Row
from pipelines.errors import PinstripeError
from pipelines.product_finder import Product
from pipelines.recommending.recommend import recommender_of
from pipelines.review.galleries import gallery_of
from pipelines.review.snapshot import Review, Snapshot

PRODUCTS_AT_ONCE = 60
RELATED = 12


def search(snapshot: Snapshot, text: str, offset: int) -> Row:
    """Those with every word in their id, title or categories."""
    words = text.casefold().split()
    found = [product for product, own in snapshot.search_texts.items() if all(word in own for word in words)]
    items = [
        snapshot.card(product)
        | {
            "photos": [
                {name: each[name] for name in ("photo_hash", "crop")} for each in snapshot.crops_of.get(product, [])
            ]
        }
        for product in found[offset:][:PRODUCTS_AT_ONCE]
    ]
    return {"total": len(found), "items": items, "page": PRODUCTS_AT_ONCE}


def describe_product(review: Review, product: Product) -> Row:
    snapshot, recommender = review.snapshot, recommender_of(review.workspace)
    if product not in snapshot.products:
        raise PinstripeError("This product is not in the feeds.")
    with review.database.reading() as transaction:
        attributes, held = transaction.table("attributes"), transaction.table("product_attributes")
        own = select(held, attributes.c.name).filter_by(merchant=product[0], product_id=product[1])
        found = snapshot.products[product] | {
            "gallery": gallery_of(transaction, product),
            "attributes": transaction.all(own.where(held.c.attribute_id == attributes.c.attribute_id).order_by("name")),
        }
    for name, related in (("rules", recommender.by_rules), ("similar", recommender.similar)):
        found[name] = [
            vars(each) | snapshot.card((each.merchant, each.product_id)) for each in related([product], RELATED)
        ]
    return found
