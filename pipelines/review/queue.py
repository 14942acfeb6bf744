"""The candidates that await a decision, and rejecting them."""

from collections.abc import Sequence

from sqlalchemy import select

from pipelines.database.connection import Row
from pipelines.database.journal import Action, recorded
from pipelines.errors import ConflictError
from pipelines.product_finder import Product
from pipelines.review.drafts import candidate_of
from pipelines.review.snapshot import Review

THUMBNAILS = 6
# A filter keeps a candidate if they share this much of the smaller of the two.
FILTER_SHARE = 0.2
_SHOWN = ("candidate_id", "suggested_name", "closest_label", "novelty", "members", "crowd_baskets", "rank")


def pending(review: Review) -> list[Row]:
    with review.database.reading() as transaction:
        decided = set(transaction.connection.scalars(select(transaction.table("candidate_decisions").c.candidate_id)))
    return [row for candidate_id, row in review.snapshot.candidates.items() if candidate_id not in decided]


def list_queue(review: Review, merchant: str, category: str) -> list[Row]:
    inside = {
        product
        for product, levels in review.snapshot.levels.items()
        if merchant in ("", product[0]) and (not category or category in levels)
    }
    return [
        {name: row.get(name) for name in _SHOWN} | {"patches": row["patches"][:THUMBNAILS]}
        for row in pending(review)
        if len(inside.intersection(row["products"])) >= max(1, FILTER_SHARE * min(len(inside), row["members"]))
    ]


def list_rejected(review: Review) -> list[Row]:
    rows = sorted(review.database.rows("candidate_decisions", accepted=False), key=lambda row: row["decided_at"])
    return [row | {"members": len(row["members"])} for row in reversed(rows)]


def decide(action: Action, candidate_id: str, members: Sequence[Product], **decision: object) -> None:
    for earlier in action.transaction.rows("candidate_decisions", candidate_id=candidate_id):
        raise ConflictError(
            f"{earlier['author']} has already {'accepted' if earlier['accepted'] else 'rejected'} this."
        )
    row = {"members": members, "author": action.author, "decided_at": action.at, **decision}
    action.replace("candidate_decisions", {"candidate_id": candidate_id}, [row])


def reject(review: Review, author: str, candidate_id: str, reason: str) -> Action:
    candidate = candidate_of(review.snapshot, candidate_id)
    name, patches = candidate["suggested_name"], candidate["patches"][:THUMBNAILS]
    with recorded(review.database, author) as action:
        decide(action, candidate_id, candidate["products"], accepted=False, name=name, reason=reason, patches=patches)
        action.summary = f"Rejected “{name}”" + (f": {reason}" if reason else "")
    return action


def restore(review: Review, author: str, candidate_id: str) -> Action:
    with recorded(review.database, author) as action:
        if not (found := action.transaction.rows("candidate_decisions", candidate_id=candidate_id, accepted=False)):
            raise ConflictError("This candidate is not rejected.")
        action.replace("candidate_decisions", {"candidate_id": candidate_id}, [])
        action.summary = f"Took back the rejection of “{found[0]['name']}”"
    return action
