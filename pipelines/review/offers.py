"""New products that match an accepted attribute, and people's answers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import and_, cast, exists, func, select
from sqlalchemy.types import Text

from attr_core.offers import fit_weights, likelihood, predictors
from pipelines.database.connection import Row, Transaction
from pipelines.database.journal import Action, recorded
from pipelines.errors import ConflictError
from pipelines.product_finder import Product, key_of
from pipelines.review.drafts import saved_attribute
from pipelines.review.shapes import Answer
from pipelines.review.snapshot import Review

OFFERS_AT_ONCE = 48
ANSWERS_LEARNT = 2000
_HOLDER = ("attribute_id", "merchant", "product_id")


def _open_matches(transaction: Transaction) -> Any:
    """The last run's matches, under today's definitions, whose photo nobody has ruled on."""
    matches, attributes, held, excluded, answers = map(
        transaction.table,
        ("attribute_matches", "attributes", "product_attributes", "attribute_exclusions", "offer_answers"),
    )

    def same(table: Any, *more: str) -> Any:
        return and_(*(table.c[name] == matches.c[name] for name in (*_HOLDER, *more)))

    current = and_(*(attributes.c[name] == matches.c[name] for name in ("attribute_id", "definition_id")))
    return select(matches).where(
        exists().where(current),
        ~exists().where(same(held), cast(held.c.photo_hashes, Text).contains(matches.c.photo_hash)),
        ~exists().where(same(excluded)),
        ~exists().where(same(answers, "photo_hash")),
    )


def count_offers(review: Review) -> list[Row]:
    """By attribute."""
    with review.database.reading() as transaction:
        attributes, matches = transaction.table("attributes"), transaction.table("attribute_matches")
        offered = _open_matches(transaction).with_only_columns(*matches.c[_HOLDER]).distinct().subquery()
        named = offered.join(attributes, attributes.c.attribute_id == offered.c.attribute_id)
        columns = attributes.c["attribute_id", "name"]
        counted = select(*columns, func.count().label("offers")).select_from(named).group_by(*columns)
        return transaction.all(counted.order_by(attributes.c.name))


def _offers(transaction: Transaction, attribute: Row) -> dict[Product, Row]:
    """Each offered product's best match, with all its offered photos and its row if it already has the attribute."""
    where, matches = {"attribute_id": attribute["attribute_id"]}, transaction.table("attribute_matches")
    photos = defaultdict(list)
    for row in transaction.all(_open_matches(transaction).filter_by(**where).order_by(matches.c.distance)):
        photos[key_of(row)].append(row)
    held = {key_of(row): row for row in transaction.rows("product_attributes", **where)}
    turned_down = len(transaction.rows("attribute_exclusions", **where))
    turned_down += len(transaction.rows("offer_answers", **where, confirmed=False))
    past = turned_down / max(1, turned_down + len(held)), bool(attribute["allowed"] or attribute["barred"])
    return {
        product: rows[0]
        | {
            "photo_hashes": [row["photo_hash"] for row in rows],
            "held": held.get(product),
            "predictors": predictors(rows[0]["distance"], attribute["threshold"], *past),
        }
        for product, rows in photos.items()
    }


def list_offers(review: Review, attribute_id: str) -> Row:
    with review.database.reading() as transaction:
        attribute, answers = saved_attribute(transaction, attribute_id), transaction.table("offer_answers")
        offers, examples = (
            _offers(transaction, attribute),
            transaction.rows("attribute_patches", attribute_id=attribute_id),
        )
        latest = select(*answers.c["predictors", "confirmed"]).order_by(answers.c.decided_at.desc())
        past = transaction.all(latest.limit(ANSWERS_LEARNT))
    weights = fit_weights([row["predictors"] for row in past], [row["confirmed"] for row in past])
    items = [
        review.snapshot.card(product, offer["photo_hash"])
        | {
            "photo_hashes": offer["photo_hashes"],
            "likelihood": likelihood(weights, offer["predictors"]),
            "new_photo": bool(offer["held"]),
        }
        for product, offer in list(offers.items())[:OFFERS_AT_ONCE]
    ]
    patches = [
        {name: row[name] for name in ("photo_hash", "box", "crop")} for row in examples if row["role"] != "wrong"
    ]
    return {"name": attribute["name"], "patches": patches, "total": len(offers), "items": items}


def answer(review: Review, author: str, attribute_id: str, answers: Sequence[Answer]) -> Action:
    snapshot = review.snapshot
    with recorded(review.database, author) as action:
        attribute = saved_attribute(action.transaction, attribute_id)
        offers = _offers(action.transaction, attribute)
        for each in answers:
            if not (offer := offers.pop(each.key, None)) or set(offer["photo_hashes"]) != set(each.photo_hashes):
                raise ConflictError("Some of these offers have been answered or withdrawn. Here are the open ones.")
            gallery = {crop["photo_hash"] for crop in snapshot.crops_of.get(each.key, [])}
            _record(action, {name: offer[name] for name in _HOLDER}, offer, each.confirmed, gallery)
        confirmed = sum(each.confirmed for each in answers)
        action.attribute_id = attribute_id
        action.summary = f"Confirmed {confirmed} and refused {len(answers) - confirmed} for “{attribute['name']}”"
    return action


def _record(action: Action, where: Row, offer: Row, confirmed: bool, gallery: set[str]) -> None:
    signed = {
        "confirmed": confirmed,
        "predictors": offer["predictors"],
        "author": action.author,
        "decided_at": action.at,
    }
    for photo_hash in offer["photo_hashes"]:
        action.replace("offer_answers", where | {"photo_hash": photo_hash}, [signed])
    held = offer["held"]
    still_shown = held and not gallery.isdisjoint(held["photo_hashes"])
    if confirmed:
        nearest = held if still_shown and held["distance"] < offer["distance"] else offer
        row = {"distance": nearest["distance"], "coverage": nearest["coverage"]}
        row["photo_hashes"] = [*(held["photo_hashes"] if held else []), *offer["photo_hashes"]]
        action.replace("product_attributes", where, [row | {"confirmed_by": action.author, "confirmed_at": action.at}])
    elif held and not still_shown:
        action.replace("product_attributes", where, [])
