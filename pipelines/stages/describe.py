"""describe: a descriptor for each patch of the main product in each photo."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from attr_core.grids import patch_boxes
from pipelines.cluster.worker import Call
from pipelines.models.hub import SHIPPED_WEIGHTS, model_version
from pipelines.models.names import BACKBONE
from pipelines.stages.base import Job, Stage, Step, cache_of
from pipelines.stages.detect import sightings_of
from pipelines.stages.photo_rows import corners, photo_rows
from pipelines.stages.placeholders import placeholders
from pipelines.tables import CORNERS
from pipelines.workers.jobs import Crop
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import fingerprint
from pipelines.workspace.spaces import Origin
from pipelines.workspace.state import Outcome

# `key` finds the crop's descriptors in the cache.
CROPS = pa.schema(
    {
        **dict.fromkeys(("merchant", "product_id", "photo_hash", "key"), pa.string()),
        **dict.fromkeys(CORNERS, pa.float64()),
    }
)


def describe(step: Step) -> Outcome:
    boxes, products = step.read("boxes"), step.read("products", ["product_id", "title"])
    photos, titles = photo_rows(boxes), dict(zip(*products.to_pydict().values(), strict=True))
    shared = placeholders(photos, titles, step.job.settings.describe.placeholder_products)
    main = boxes.filter(pc.field("is_main") & ~pc.field("photo_hash").isin(pa.array(shared, pa.string())))
    coordinates, rows = corners(main), []
    for photo in photo_rows(main):
        hull = [*coordinates[photo.rows, :2].min(0).tolist(), *coordinates[photo.rows, 2:].max(0).tolist()]
        source = {"merchant": step.job.merchant, "key": fingerprint(photo.photo_hash, hull)}
        rows.append(source | vars(photo) | dict(zip(CORNERS, hull, strict=True)))
    crops = pa.Table.from_pylist(rows, CROPS)
    cache, computed = describe_crops(step, crops)
    step.write("crops", crops)

    keys, extractors = set(crops["key"].to_pylist()), step.job.settings.describe.extractors
    columns = [f"patches_{number}" for number in range(len(extractors))]
    patches = sum(len(pc.list_flatten(shard[name])) for shard in cache.shards(keys, columns) for name in columns)
    possible = len(keys) * sum(len(patch_boxes(extractor.grids)) for extractor in extractors)
    return Outcome(
        taken={"crops": len(keys)},
        made={"patches": patches},
        drops={"background": possible - patches, "placeholder": sum(photo.photo_hash in shared for photo in photos)},
        computed=computed,
    )


def describe_crops(step: Step, crops: pa.Table, origin: Origin | None = None) -> tuple[Cache, int]:
    """The cache that has these crops' descriptors, under today's settings or a space's, and how many were computed.

    The catalog's stages call this too, as another merchant's last run may have had other extractors.
    """
    job = step.job
    cache = origin.cache(job.workspace) if origin else cache_of(job, DESCRIBE.name, descriptor_versions(job))
    new = crops.filter(pc.field("key").isin(pa.array(cache.missing(crops["key"].to_pylist()), pa.string())))
    seen = sightings_of(job, new["photo_hash"].to_pylist()) if len(new) else {}
    jobs = {
        row["key"]: Crop(row["photo_hash"], [row[corner] for corner in CORNERS], seen.get(row["photo_hash"]))
        for row in new.to_pylist()
    }
    model = Call("pipelines.workers.describe:DescribeWorker", (job.workspace, (origin or job.settings).describe))
    return cache, step.run_model(model, jobs, cache)


def descriptor_versions(job: Job) -> dict[str, Any]:
    settings = job.settings.describe
    return {
        "extractors": [
            each.model_dump(exclude={"distance"}) | {"backbone": model_version(each.backbone)}
            for each in settings.extractors
        ],
        "foreground": [model_version(BACKBONE), SHIPPED_WEIGHTS.backbones_version(), settings.min_foreground],
        "revision": 2,
    }


DESCRIBE = Stage(
    "describe",
    describe,
    reads=("products", "boxes"),
    writes=("crops",),
    versions=lambda job: (
        descriptor_versions(job) | {"placeholder_products": job.settings.describe.placeholder_products}
    ),
)
