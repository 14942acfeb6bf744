"""describe: a descriptor for each patch of the main product in each photo."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from attr_core.grids import PATCH_BOXES
from pipelines.cluster.worker import Call
from pipelines.models.hub import BACKBONE, SHIPPED_WEIGHTS, model_version
from pipelines.stages.base import Job, Stage, Step
from pipelines.stages.photo_rows import corners, photo_rows
from pipelines.tables import CORNERS
from pipelines.workers.jobs import Crop
from pipelines.workspace.files import fingerprint
from pipelines.workspace.state import Outcome

# `key` finds the crop's descriptors in the cache named by `extractor`.
CROPS = pa.schema(
    {
        **dict.fromkeys(("merchant", "product_id", "photo_hash", "extractor", "key"), pa.string()),
        **dict.fromkeys(CORNERS, pa.float64()),
    }
)


def describe(step: Step) -> Outcome:
    main = step.read("boxes").filter(pc.field("is_main"))
    coordinates = corners(main)
    source = {"merchant": step.job.merchant, "extractor": step.cache.folder.name}
    jobs, rows = {}, []
    for photo in photo_rows(main):
        hull = [*coordinates[photo.rows, :2].min(0).tolist(), *coordinates[photo.rows, 2:].max(0).tolist()]
        key = fingerprint(photo.photo_hash, hull)
        jobs[key] = Crop(photo.photo_hash, hull)
        rows.append(source | vars(photo) | dict(zip(CORNERS, hull, strict=True)) | {"key": key})
    model = Call("pipelines.workers.describe:DescribeWorker", (step.job.workspace, step.job.settings.describe))
    computed = step.run_model(model, jobs)

    step.write("crops", pa.Table.from_pylist(rows, CROPS))
    patches = sum(len(pc.list_flatten(shard["patches"])) for shard in step.cache.shards(jobs, ["patches"]))
    return Outcome(
        taken={"crops": len(jobs)},
        made={"patches": patches},
        drops={"background": len(jobs) * len(PATCH_BOXES) - patches},
        computed=computed,
    )


def _versions(job: Job) -> dict[str, Any]:
    models = {"backbone": model_version(BACKBONE), "weights": SHIPPED_WEIGHTS.backbones_version()}
    return job.settings.describe.model_dump() | models | {"revision": 1}


DESCRIBE = Stage("describe", describe, reads=("boxes",), writes=("crops",), versions=_versions)
