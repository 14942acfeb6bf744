"""detect: boxes around whatever might be a product, once for each distinct photo."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.cluster.worker import Call
from pipelines.errors import PinstripeError
from pipelines.learning.box_table import BoxRow, photos_named, read_box_table
from pipelines.models.hub import model_version
from pipelines.models.names import BACKBONE
from pipelines.stages.base import Job, Stage, Step, cache_of
from pipelines.tables import CORNERS, TABLES
from pipelines.workspace.files import Place, fingerprint
from pipelines.workspace.state import Outcome

_PHOTO = ["merchant", "product_id", "position", "photo_hash"]
_ORDER = [("product_id", "ascending"), ("position", "ascending")]
_FOUND = [*CORNERS, "label", "score"]


def detect(step: Step) -> Outcome:
    job, photos = step.job, step.read("images").filter(pc.field("status") == "ok")
    supplied, unknown = _supplied(step, photos)
    others = photos.select(_PHOTO).join(supplied.select(_PHOTO), _PHOTO, join_type="left anti")
    # In the order in which the later stages will read what is stored.
    others = others.sort_by(_ORDER)
    hashes = others["photo_hash"].to_pylist()
    model = Call(
        "pipelines.workers.detect:DetectWorker", (job.workspace, job.settings.detect, job.weights.photo_reader())
    )
    computed = step.run_model(model, dict(zip(hashes, hashes, strict=True)))

    boxes = supplied
    if hashes:
        found = step.cache.read(hashes, _FOUND)
        owners = others.take(pc.list_parent_indices(found["score"]))
        columns = {name: owners[name] for name in _PHOTO} | {name: pc.list_flatten(found[name]) for name in _FOUND}
        columns |= dict.fromkeys(("main_score", "is_main"), pa.nulls(len(owners)))
        boxes = pa.concat_tables([supplied, pa.table(columns, TABLES["boxes"])])
    step.write("boxes", boxes.sort_by(_ORDER))
    return Outcome(
        taken={"photos": len(photos)},
        made={"boxes": len(boxes)},
        drops={"box_of_unknown_photo": unknown},
        computed=computed,
    )


def _supplied(step: Step, photos: pa.Table) -> tuple[pa.Table, int]:
    """The user's own boxes, and how many of them are of none of the merchant's photos."""
    file, rows, images = step.job.settings.detect.boxes, list[BoxRow](), []
    if file:
        rows, images = read_box_table(Path(file), step.job.settings.parse.encoding), photos.to_pylist()
    own = [row for row in rows if row.photo.get("merchant", step.job.merchant) == step.job.merchant]
    boxes, unknown = [], 0
    for row, named in photos_named(own, images):
        unknown += not named
        if row.box:
            found = dict(zip(_FOUND, (*row.box, row.label, row.score), strict=True))
            boxes += [{**image, **found} for image in named]
    if own and unknown == len(own):
        raise PinstripeError(f"detect.boxes: no row of {file} names a photo of this feed")
    return pa.Table.from_pylist(boxes, TABLES["boxes"]), unknown


def sightings_of(job: Job, hashes: Iterable[str]) -> dict[str, Place]:
    """The shards that hold what the garment head saw in these photos."""
    return cache_of(job, DETECT.name, _versions(job)).locate(hashes) if job.settings.detect.garment_boxes else {}


def _versions(job: Job) -> dict[str, Any]:
    return job.settings.detect.model_dump(exclude={"boxes"}) | {
        "model": model_version(job.settings.detect.model),
        "vocabulary": fingerprint(FASHION_VOCABULARY),
        "garment_head": [model_version(BACKBONE), job.weights.photo_reader().backbones_version()],
        "revision": 3,
    }


def _files(job: Job) -> list[str]:
    return [job.settings.detect.boxes] if job.settings.detect.boxes else []


DETECT = Stage("detect", detect, reads=("images",), writes=("boxes",), versions=_versions, files=_files)
