"""The addresses that the pages call. They are the pages' own, and may change with any release."""

import getpass
import io
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import select

from pipelines.database import journal
from pipelines.errors import PinstripeError
from pipelines.models.pixels import crop
from pipelines.review import attributes, drafts, galleries, offers, products, queue
from pipelines.review.shapes import Answer, Correction, Draft, Line, Naming, RankingRequest, Rejection
from pipelines.review.snapshot import Review
from pipelines.workers.photos import load_photo
from pipelines.workspace.runs import load_runs

HISTORY_AT_ONCE = 100
RUNS = 20

router = APIRouter()


def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


def _author(x_reviewer: Annotated[str, Header(max_length=200)]) -> str:
    return TypeAdapter(Line).validate_python(unquote(x_reviewer)) or "anonymous"


App = Annotated[Review, Depends(_review)]
Author = Annotated[str, Depends(_author)]
Offset = Annotated[int, Query(ge=0, lt=1 << 31)]
Edge = Annotated[float, Query(ge=0, le=1)]


def _json(content: Any) -> Response:
    """FastAPI's own encoding takes longer than a ranking does."""
    return Response(to_json(content), media_type="application/json", headers={"Cache-Control": "no-store"})


def _done(action: journal.Action) -> Response:
    return _json({"action_id": action.action_id, "summary": action.summary})


@router.get("/api/overview")
def overview(review: App) -> Response:
    snapshot = review.snapshot
    names = {"merchants": snapshot.merchants, "categories": sorted(snapshot.categories), "user": getpass.getuser()}
    return _json(names | {"queue": len(queue.pending(review)), "offers": offers.count_offers(review)})


@router.get("/api/queue")
def list_queue(review: App, merchant: str = "", category: str = "") -> Response:
    return _json(queue.list_queue(review, merchant, category))


@router.get("/api/rejected")
def list_rejected(review: App) -> Response:
    return _json(queue.list_rejected(review))


@router.get("/api/candidates/{candidate_id}")
def open_candidate(review: App, candidate_id: str) -> Response:
    return _json(drafts.open_candidate(review.snapshot, candidate_id))


@router.post("/api/candidates/{candidate_id}/reject")
def reject(review: App, author: Author, candidate_id: str, rejection: Rejection) -> Response:
    return _done(queue.reject(review, author, candidate_id, rejection.reason))


@router.post("/api/candidates/{candidate_id}/restore")
def restore(review: App, author: Author, candidate_id: str) -> Response:
    return _done(queue.restore(review, author, candidate_id))


@router.get("/api/draft")
def empty_draft(review: App) -> Response:
    return _json({"draft": Draft(space_id=review.snapshot.current_space), "items": [], "total": 0, "categories": []})


@router.post("/api/ranking")
def rank(review: App, request: RankingRequest) -> Response:
    return _json(drafts.rank(review.snapshot, request))


@router.get("/api/attributes")
def list_attributes(review: App) -> Response:
    return _json(attributes.list_attributes(review))


@router.post("/api/attributes")
def save(review: App, author: Author, draft: Draft) -> Response:
    return _done(attributes.save(review, author, draft))


@router.get("/api/attributes/{attribute_id}")
def open_attribute(review: App, attribute_id: str, move: bool = False) -> Response:
    return _json(drafts.open_attribute(review, attribute_id, move))


@router.post("/api/attributes/{attribute_id}/rename")
def rename(review: App, author: Author, attribute_id: str, naming: Naming) -> Response:
    return _done(attributes.rename(review, author, attribute_id, naming))


@router.post("/api/attributes/{attribute_id}/delete")
def remove(review: App, author: Author, attribute_id: str) -> Response:
    return _done(attributes.remove(review, author, attribute_id))


@router.get("/api/offers/{attribute_id}")
def list_offers(review: App, attribute_id: str) -> Response:
    return _json(offers.list_offers(review, attribute_id))


@router.post("/api/offers/{attribute_id}")
def answer(review: App, author: Author, attribute_id: str, answers: list[Answer]) -> Response:
    return _done(offers.answer(review, author, attribute_id, answers))


@router.get("/api/galleries")
def list_galleries(review: App, merchant: str = "", checked: bool = False, offset: Offset = 0) -> Response:
    return _json(galleries.list_galleries(review, merchant, checked, offset))


@router.post("/api/corrections")
def correct(review: App, author: Author, correction: Correction) -> Response:
    return _done(galleries.correct(review, author, correction))


@router.get("/api/products")
def search(review: App, text: str = "", offset: Offset = 0) -> Response:
    return _json(products.search(review.snapshot, text, offset))


@router.get("/api/product")
def product(review: App, merchant: str, product_id: str) -> Response:
    return _json(products.describe_product(review, (merchant, product_id)))


@router.get("/api/runs")
def runs(review: App) -> Response:
    return _json([run.model_dump(exclude={"settings"}) for run in load_runs(review.workspace, RUNS)])


@router.get("/api/history")
def history(review: App, attribute_id: str = "", offset: Offset = 0) -> Response:
    with review.database.reading() as transaction:
        log = transaction.table("review_log")
        query = select(*log.c["action_id", "at", "author", "summary", "undone_by"]).order_by(log.c.action_id.desc())
        query = query.filter_by(attribute_id=attribute_id) if attribute_id else query
        return _json({"items": transaction.all(query.offset(offset).limit(HISTORY_AT_ONCE)), "page": HISTORY_AT_ONCE})


@router.post("/api/history/{action_id}/undo")
def undo(review: App, author: Author, action_id: Annotated[int, Path(ge=0, lt=1 << 31)]) -> Response:
    return _done(journal.undo(review.database, author, action_id))


@router.get("/photos/{photo_hash}")
def photo(
    review: App,
    photo_hash: Annotated[str, Path(pattern="^[0-9a-f]{64}$")],
    side: Annotated[int, Query(ge=16, le=1024)] = 320,
    x0: Edge = 0,
    y0: Edge = 0,
    x1: Edge = 1,
    y1: Edge = 1,
) -> Response:
    """Always encoded anew: a merchant's own bytes never reach the browser."""
    if not review.workspace.photo(photo_hash).exists():
        raise PinstripeError("There is no such photo.")
    picture, encoded = crop(load_photo(review.workspace, photo_hash), (x0, y0, x1, y1)), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(encoded, "JPEG", quality=85)
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(encoded.getvalue(), media_type="image/jpeg", headers=headers)
