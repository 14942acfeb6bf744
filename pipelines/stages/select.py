"""select: PDFS reads each product's whole gallery and its title, and marks the main boxes."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mpd_core.vocabulary import WHOLE_PHOTO
from pipelines.cluster.worker import Call
from pipelines.models.hub import model_version, pretrained_of
from pipelines.stages.base import Job, Stage, Step
from pipelines.stages.corrections import apply_corrections
from pipelines.stages.detect import sightings_of
from pipelines.stages.photo_rows import PhotoRows, corners, photo_rows
from pipelines.tables import CORNERS, TABLES
from pipelines.titles import product_text
from pipelines.workers.jobs import Gallery, Photo
from pipelines.workspace.files import Place, content_digest, fingerprint
from pipelines.workspace.state import Outcome

_OF_BOX = ["main_score", "is_main"]
_OF_PRODUCT = ["confidence", "photos", "photos_with_product"]


def galleries_of(
    products: pa.Table, boxes: pa.Table, sightings: Mapping[str, Place] | None = None
) -> dict[str, Gallery]:
    """One merchant's galleries by product, in the order of the boxes."""
    rows = products.select(["product_id", "title", "categories"]).to_pylist()
    texts = {row["product_id"]: product_text(row["title"], row["categories"]) for row in rows}
    coordinates, scores, labels = corners(boxes), boxes["score"].to_numpy(), boxes["label"].to_pylist()

    def photo(rows: PhotoRows) -> Photo:
        # Only a photo that went through the detector has this box.
        supplied = WHOLE_PHOTO not in labels[rows.rows]
        sighting = None if supplied or not sightings else sightings.get(rows.photo_hash)
        return Photo(rows.photo_hash, coordinates[rows.rows], scores[rows.rows], supplied, sighting)

    by_product = groupby(photo_rows(boxes), lambda rows: rows.product_id)
    return {product_id: Gallery(texts.get(product_id, ""), list(map(photo, group))) for product_id, group in by_product}


def gallery_key(gallery: Gallery) -> str:
    photos = [(each.photo_hash, each.boxes.tolist(), each.scores.tolist(), each.supplied) for each in gallery.photos]
    return fingerprint(gallery.text, photos)


def _with_decisions(boxes: pa.Table, decided: pa.Table) -> pa.Table:
    columns = {name: pc.list_flatten(decided[name]).combine_chunks() for name in (*_OF_BOX, *CORNERS)}
    for corner in CORNERS:
        columns[corner] = pc.replace_with_mask(boxes[corner].combine_chunks(), columns["is_main"], columns[corner])
    return pa.table({name: columns.get(name, boxes[name]) for name in boxes.column_names}, boxes.schema)


def select(step: Step) -> Outcome:
    boxes, products = step.read("boxes"), step.read("products", ["product_id", "title", "categories"])
    hashes, reads_evidence = boxes["photo_hash"].unique(), step.job.weights.describe().design.preset == "default"
    galleries = galleries_of(products, boxes, sightings_of(step.job, hashes.to_pylist()) if reads_evidence else None)
    keys = list(map(gallery_key, galleries.values()))
    model = Call("pipelines.workers.select:SelectWorker", (step.job.workspace, step.job.weights))
    computed = step.run_model(model, dict(zip(keys, galleries.values(), strict=True)))

    main_products = TABLES["main_products"].empty_table()
    if keys:
        decided = step.cache.read(keys, [*_OF_BOX, *CORNERS, *_OF_PRODUCT])
        boxes = _with_decisions(boxes, decided)
        owners = {"merchant": [step.job.merchant] * len(keys), "product_id": list(galleries)}
        main_products = pa.table(owners | {name: decided[name] for name in _OF_PRODUCT}, main_products.schema)
    boxes, main_products = apply_corrections(boxes, main_products, step.decisions)
    step.write("boxes", boxes)
    step.write("main_products", main_products)
    photos, with_product = (main_products[name].to_numpy() for name in ("photos", "photos_with_product"))
    return Outcome(
        taken={"products": len(products)},
        made={"main boxes": int(boxes["is_main"].to_numpy().sum())},
        drops={
            "product_without_photo": len(products) - len(galleries),
            "photo_without_product": int((photos - with_product).sum()),
        },
        computed=computed,
    )


def _versions(job: Job) -> dict[str, Any]:
    backbone, title_encoder = map(model_version, pretrained_of(job.weights.describe().design))
    weights = content_digest(job.weights.path)
    return {"backbone": backbone, "title_encoder": title_encoder, "weights": weights, "revision": 3}


SELECT = Stage(
    "select",
    select,
    reads=("products", "boxes"),
    writes=("boxes", "main_products"),
    versions=_versions,
    decisions=lambda job: job.database.rows("box_corrections", merchant=job.merchant),
)
