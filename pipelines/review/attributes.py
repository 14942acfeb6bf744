"""Accepting, listing, renaming and deleting attributes."""

import uuid
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import func, insert, select

from pipelines.database.connection import Row
from pipelines.database.decisions import definition_id, restore_space
from pipelines.database.journal import Action, recorded
from pipelines.database.views import column_name
from pipelines.errors import ConflictError, PinstripeError
from pipelines.product_finder import Product, key_of
from pipelines.review.drafts import Ranking, ranking_of, refused_products, saved_attribute, state_of
from pipelines.review.queue import THUMBNAILS, decide
from pipelines.review.shapes import Draft, Naming
from pipelines.review.snapshot import Review
from pipelines.workspace.spaces import Origin

_OF_ATTRIBUTE = ("attributes", "attribute_patches", "attribute_exclusions", "product_attributes", "offer_answers")


def _named(naming: Naming | Draft, attribute_id: str) -> Row:
    if not naming.name:
        raise PinstripeError("Give the attribute a name.")
    return {"name": naming.name, "column_name": column_name(naming.name, attribute_id), "quality": naming.quality}


def _holders(ranking: Ranking, threshold: float, left_out: set[Product]) -> dict[Product, Row]:
    rows = np.array([row for row in ranking.within(threshold).tolist() if ranking.product(row) not in left_out])
    if not len(rows):
        raise PinstripeError("No product is within the threshold. Click the last one that fits.")
    photos = defaultdict(list)
    for row in sorted(np.flatnonzero(ranking.distances <= threshold).tolist(), key=ranking.distances.__getitem__):
        photos[ranking.product(row)].append(ranking.index.crops[row]["photo_hash"])
    return {
        (product := ranking.product(row)): {
            "merchant": product[0],
            "product_id": product[1],
            "distance": float(ranking.distances[row]),
            "coverage": share,
            "photo_hashes": list(dict.fromkeys(photos[product])),
        }
        for row, share in zip(rows.tolist(), ranking.index.coverage(rows, ranking.queries, threshold), strict=True)
    }


def save(review: Review, author: str, draft: Draft) -> Action:
    """The definition, its products and the view's new column, in one transaction."""
    snapshot, attribute_id = review.snapshot, draft.attribute_id or uuid.uuid4().hex[:16]
    if draft.catalog_id != snapshot.catalog_id or draft.threshold is None:
        raise ConflictError("A run has changed the catalog. Look over the ranking, and confirm again.")
    ranking, where = ranking_of(snapshot, draft), {"attribute_id": attribute_id}
    left_out = {each.key for each in draft.excluded} | {each.key for each in draft.patches if each.role == "wrong"}
    holders = _holders(ranking, draft.threshold, left_out)
    row = draft.model_dump(include={"space_id", "threshold", "allowed", "barred", "candidate_id"})
    row |= _named(draft, attribute_id) | {"queries": ranking.queries.double().numpy().round(7).tolist()}
    row["definition_id"] = definition_id(row)

    with recorded(review.database, author) as action:
        transaction, earlier = action.transaction, {"author": author, "created_at": action.at}
        if draft.attribute_id:
            earlier = saved_attribute(transaction, attribute_id)
            if draft.opened != state_of(transaction, attribute_id):
                raise ConflictError("Someone has changed this attribute since you opened it. Open it again.")
        elif draft.candidate_id:
            proposed = snapshot.candidates.get(draft.candidate_id, {}).get("products", list(holders))
            decide(action, draft.candidate_id, proposed, accepted=True, name=draft.name)
        _keep_space(action, review, draft.space_id)
        # A refused offer is about one photo, and does not harden into an exclusion.
        refused = refused_products(transaction, attribute_id)
        refused.difference_update(map(key_of, transaction.rows("attribute_exclusions", **where)))
        written: dict[str, list[Row]] = {
            "attributes": [earlier | row],
            "attribute_patches": [vars(each) | {"position": place} for place, each in enumerate(draft.patches)],
            "attribute_exclusions": [{"merchant": key[0], "product_id": key[1]} for key in sorted(left_out - refused)],
            "product_attributes": _assignments(action, attribute_id, holders, ranking.index.products),
            "offer_answers": transaction.rows("offer_answers", **where),
        }
        for name, rows in written.items():
            action.replace(name, where, rows)
        action.attribute_id = attribute_id
        action.summary = f"{'Edited' if draft.attribute_id else 'Accepted'} “{draft.name}”: {len(holders):,} products"
    return action


def _assignments(
    action: Action, attribute_id: str, holders: dict[Product, Row], ranked: Sequence[Product]
) -> list[Row]:
    """A holder that the reviewer could not see, as it is out of the feeds for now, keeps its row."""
    before = {key_of(row): row for row in action.transaction.rows("product_attributes", attribute_id=attribute_id)}
    signed = {"attribute_id": attribute_id, "confirmed_by": action.author, "confirmed_at": action.at}
    unseen = [before[product] for product in before.keys() - set(ranked)]
    return unseen + [before.get(product, signed) | row for product, row in holders.items()]


def _keep_space(action: Action, review: Review, space_id: str) -> None:
    connection, spaces = action.transaction.connection, action.transaction.table("spaces")
    if not connection.scalar(select(spaces.c.space_id).filter_by(space_id=space_id)):
        connection.execute(
            insert(spaces), {"space_id": space_id, "content": review.workspace.space(space_id).read_bytes()}
        )


def rename(review: Review, author: str, attribute_id: str, naming: Naming) -> Action:
    with recorded(review.database, author) as action:
        row = saved_attribute(action.transaction, attribute_id)
        action.replace("attributes", {"attribute_id": attribute_id}, [row | _named(naming, attribute_id)])
        action.attribute_id, action.summary = attribute_id, f"Renamed “{row['name']}” to “{naming.name}”"
    return action


def remove(review: Review, author: str, attribute_id: str) -> Action:
    with recorded(review.database, author) as action:
        row = saved_attribute(action.transaction, attribute_id)
        for name in _OF_ATTRIBUTE:
            action.replace(name, {"attribute_id": attribute_id}, [])
        if row["candidate_id"]:
            action.replace("candidate_decisions", {"candidate_id": row["candidate_id"]}, [])
        action.attribute_id, action.summary = attribute_id, f"Deleted “{row['name']}”"
    return action


def list_attributes(review: Review) -> list[Row]:
    snapshot = review.snapshot
    with review.database.reading() as transaction:
        attributes, patches, held, log = map(
            transaction.table, ("attributes", "attribute_patches", "product_attributes", "review_log")
        )
        rows = transaction.all(select(*(each for each in attributes.c if each.name != "queries")))
        counted = select(held.c.attribute_id, func.count()).group_by(held.c.attribute_id)
        counts = dict(transaction.connection.execute(counted).all())
        shown = select(*patches.c["attribute_id", "photo_hash", "box", "crop"]).where(patches.c.role != "wrong")
        examples = transaction.all(shown.where(patches.c.position < THUMBNAILS).order_by(patches.c.position))
        latest = log.c.action_id.in_(select(func.max(log.c.action_id)).group_by(log.c.attribute_id))
        last = transaction.all(select(*log.c["attribute_id", "author", "at", "summary"]).where(latest))
    origins = {}
    for space_id in {row["space_id"] for row in rows}:
        restore_space(review.database, review.workspace, space_id)
        origins[space_id] = Origin.of(review.workspace, space_id)
    current = Origin.of(review.workspace, snapshot.current_space).cache_name if snapshot.candidates else None
    by_id: dict[str, Row] = {
        row["attribute_id"]: row
        | {
            "products": counts.get(row["attribute_id"], 0),
            "patches": [],
            "unknown_categories": [each for each in row["allowed"] + row["barred"] if each not in snapshot.categories],
            "earlier_model": current not in (None, origins[row["space_id"]].cache_name),
        }
        for row in rows
    }
    for patch in examples:
        by_id[patch["attribute_id"]]["patches"].append(patch)
    for entry in last:
        by_id.get(entry["attribute_id"], {})["last_action"] = entry
    return sorted(by_id.values(), key=lambda row: row["name"].casefold())
