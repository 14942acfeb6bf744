"""Opening a candidate or an attribute as a draft, and ranking the catalog against it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic_core import to_jsonable_python
from torch import Tensor

from attr_core.categories import is_allowed, paths_of
from attr_core.feedback import queries_from
from pipelines.database.connection import Row, Transaction
from pipelines.errors import ConflictError, PinstripeError
from pipelines.product_finder import Product, key_of
from pipelines.review.patch_index import PatchIndex, Rows
from pipelines.review.shapes import Draft, Mark, Patch, ProductKey, RankingRequest
from pipelines.review.snapshot import Review, Snapshot
from pipelines.workspace.files import fingerprint

FIRST_MEMBERS = 24


@dataclass(frozen=True)
class Ranking:
    """`best` has the nearest row of each product in the draft's categories, in order."""

    index: PatchIndex
    queries: Tensor
    distances: NDArray[np.float64]
    best: Rows

    def within(self, threshold: float) -> Rows:
        return self.best[self.distances[self.best] <= threshold]

    def product(self, row: int) -> Product:
        return key_of(self.index.crops[row])


def _queries(draft: Draft, index: PatchIndex) -> Tensor:
    if all(patch.role == "wrong" for patch in draft.patches):
        raise PinstripeError("An attribute needs at least one example.")
    if any(len(patch.vector) != index.dimensions for patch in draft.patches):
        raise PinstripeError("These examples belong to another space.")
    vectors = (
        [patch.vector for patch in draft.patches if patch.role == role] for role in ("example", "right", "wrong")
    )
    return queries_from(*(torch.tensor(each).view(-1, index.dimensions) for each in vectors))


def ranking_of(snapshot: Snapshot, draft: Draft) -> Ranking:
    index = snapshot.index(draft.space_id)
    queries = _queries(draft, index)
    distances, best = index.measure(queries)
    if draft.allowed or draft.barred:
        inside = [is_allowed(snapshot.levels[product], draft.allowed, draft.barred) for product in index.products]
        best = best[np.array(inside)[index.owners[best]]]
    return Ranking(index, queries, distances, best)


def rank(snapshot: Snapshot, request: RankingRequest) -> Row:
    draft = request.draft
    if request.mark:
        draft.patches = _marked(draft, request.mark, snapshot.index(draft.space_id))
    ranking = ranking_of(snapshot, draft)
    if len(ranking.best) and (request.keep or draft.threshold is None):
        members = request.keep or min(FIRST_MEMBERS, 1 + len(ranking.best) // 10)
        draft.threshold = float(ranking.distances[ranking.best[:members][-1]])
    draft.catalog_id, within = snapshot.catalog_id, ranking.within(draft.threshold or 0)
    shown = ranking.best[: len(within) + request.beyond]
    items = [
        snapshot.card(ranking.product(row), ranking.index.crops[row]["photo_hash"])
        | {"distance": float(ranking.distances[row]), "outlines": outlines}
        for row, outlines in zip(shown.tolist(), ranking.index.outlines(shown, ranking.queries), strict=True)
    ]
    categories = Counter(
        each for row in within.tolist() for each in paths_of(snapshot.products[ranking.product(row)]["categories"])
    )
    return {"draft": draft, "items": items, "total": len(ranking.best), "categories": categories.most_common()}


def _marked(draft: Draft, mark: Mark, index: PatchIndex) -> list[Patch]:
    if (row := index.row_of(vars(mark))) is None:
        raise PinstripeError("The product is not shown in that photo.")
    if mark.box:
        if not (patch := index.patch_under(row, mark.box)):
            raise PinstripeError("Draw on the product itself.")
        return [*draft.patches, Patch(**patch)]
    # An example's product that is called wrong stops being an example.
    others = [
        each for each in draft.patches if each.key != mark.key or (each.role == "example" and mark.role != "wrong")
    ]
    return [*others, Patch(**index.patch_nearest(row, _queries(draft, index)), role=mark.role)] if mark.role else others


def _found_again(patches: list[Row], index: PatchIndex) -> list[Patch]:
    """Those whose photos are still in the catalog, as that index describes them."""
    rows = ((index.row_of(patch), patch) for patch in patches)
    found = ((index.patch_under(row, patch["box"]), patch) for row, patch in rows if row is not None)
    return [Patch(**new, role=old.get("role", "example")) for new, old in found if new]


def candidate_of(snapshot: Snapshot, candidate_id: str) -> Row:
    if candidate_id not in snapshot.candidates:
        raise ConflictError("A run has replaced this candidate. The queue has the new ones.")
    return snapshot.candidates[candidate_id]


def open_candidate(snapshot: Snapshot, candidate_id: str) -> Row:
    candidate = candidate_of(snapshot, candidate_id)
    draft = Draft(
        space_id=candidate["space_id"],
        patches=_found_again(candidate["patches"], snapshot.index(candidate["space_id"])),
        threshold=candidate["suggested_threshold"],
        name=candidate["suggested_name"],
        alternatives=candidate["alternative_names"] or [],
        candidate_id=candidate_id,
    )
    return rank(snapshot, RankingRequest(draft=draft)) | {"rank": candidate["rank"]}


def saved_attribute(transaction: Transaction, attribute_id: str) -> Row:
    if not (found := transaction.rows("attributes", attribute_id=attribute_id)):
        raise ConflictError("This attribute has been deleted.")
    return found[0]


def state_of(transaction: Transaction, attribute_id: str) -> str:
    tables = ("attributes", "attribute_exclusions", "offer_answers")
    return fingerprint(to_jsonable_python([transaction.rows(name, attribute_id=attribute_id) for name in tables]))


def refused_products(transaction: Transaction, attribute_id: str) -> set[Product]:
    """Those that were offered and have never been confirmed."""
    answered, held = (
        transaction.rows(name, attribute_id=attribute_id) for name in ("offer_answers", "product_attributes")
    )
    return {key_of(row) for row in answered if not row["confirmed"]} - set(map(key_of, held))


def open_attribute(review: Review, attribute_id: str, move: bool) -> Row:
    """With `move`, in the current space, where the threshold starts at the same number of products."""
    snapshot = review.snapshot
    with review.database.reading() as transaction:
        attribute = saved_attribute(transaction, attribute_id)
        patches, excluded, held = (
            transaction.rows(name, attribute_id=attribute_id)
            for name in ("attribute_patches", "attribute_exclusions", "product_attributes")
        )
        left_out = sorted(refused_products(transaction, attribute_id).union(map(key_of, excluded)))
        draft = Draft(
            **attribute,
            patches=[Patch(**row) for row in patches],
            excluded=[ProductKey(merchant=merchant, product_id=product_id) for merchant, product_id in left_out],
            opened=state_of(transaction, attribute_id),
        )
    if move:
        draft.space_id = snapshot.current_space
        draft.patches = _found_again(patches, snapshot.index(draft.space_id))
    return rank(snapshot, RankingRequest(draft=draft, keep=max(1, len(held) + len(left_out)) if move else None))
