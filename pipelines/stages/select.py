"""select: PDFS reads each product's whole gallery and its title, and marks the main boxes."""

from itertools import groupby
from typing import Any

import pyarrow.compute as pc

from pipelines.cluster.worker import Call
from pipelines.models.hub import BACKBONE, SHIPPED_WEIGHTS, TITLE_ENCODER, model_version
from pipelines.settings import Settings
from pipelines.stages.base import Stage, Step
from pipelines.stages.photo_rows import corners, photo_rows
from pipelines.titles import product_text
from pipelines.workers.jobs import Gallery
from pipelines.workspace.files import content_digest, fingerprint
from pipelines.workspace.state import Outcome


def select(step: Step) -> Outcome:
    boxes = step.read("boxes")
    products = step.read("products", ["product_id", "title", "categories"]).to_pylist()
    texts = {row["product_id"]: product_text(row["title"], row["categories"]) for row in products}
    photos, coordinates = photo_rows(boxes), corners(boxes, "score")
    galleries = [
        Gallery(texts[product_id], [(photo.photo_hash, coordinates[photo.rows]) for photo in group])
        for product_id, group in groupby(photos, lambda photo: photo.product_id)
    ]
    keys = [
        fingerprint(gallery.text, [(photo_hash, found.tobytes().hex()) for photo_hash, found in gallery.photos])
        for gallery in galleries
    ]
    model = Call("pipelines.workers.select:SelectWorker", (step.job.workspace,))
    computed = step.run_model(model, dict(zip(keys, galleries, strict=True)))

    if keys:
        decided = step.cache.read(keys, ["main_score", "is_main"])
        for name in ("main_score", "is_main"):
            boxes = boxes.set_column(boxes.schema.get_field_index(name), name, pc.list_flatten(decided[name]))
    step.write("boxes", boxes)
    is_main = boxes["is_main"].to_numpy()
    return Outcome(
        taken={"products": len(products)},
        made={"main boxes": int(is_main.sum())},
        drops={
            "product_without_photo": len(products) - len(galleries),
            "photo_without_product": sum(not is_main[photo.rows].any() for photo in photos),
        },
        computed=computed,
    )


def _versions(_: Settings) -> dict[str, Any]:
    return {
        "backbone": model_version(BACKBONE),
        "title_encoder": model_version(TITLE_ENCODER),
        "weights": content_digest(SHIPPED_WEIGHTS),
        "revision": 1,
    }


SELECT = Stage("select", select, reads=("products", "boxes"), writes=("boxes",), versions=_versions)
