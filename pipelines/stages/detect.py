"""detect: boxes around whatever might be a product, once for each distinct photo."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.cluster.worker import Call
from pipelines.models.hub import model_version
from pipelines.settings import Settings
from pipelines.stages.base import Stage, Step
from pipelines.tables import CORNERS, TABLES
from pipelines.workspace.files import fingerprint
from pipelines.workspace.state import Outcome

_FOUND = [*CORNERS, "label", "score"]


def detect(step: Step) -> Outcome:
    photos = step.read("images").filter(pc.field("status") == "ok")
    hashes = photos["photo_hash"].to_pylist()
    model = Call("pipelines.workers.detect:DetectWorker", (step.job.workspace, step.job.settings.detect))
    computed = step.run_model(model, dict(zip(hashes, hashes, strict=True)))

    boxes = TABLES["boxes"].empty_table()
    if hashes:
        found = step.cache.read(hashes, _FOUND)
        owners = photos.take(pc.list_parent_indices(found["score"]))
        columns = {name: owners[name] for name in ("merchant", "product_id", "position", "photo_hash")}
        columns |= {name: pc.list_flatten(found[name]) for name in _FOUND}
        boxes = pa.table(columns | dict.fromkeys(("main_score", "is_main"), pa.nulls(len(owners))), TABLES["boxes"])
    step.write("boxes", boxes)
    return Outcome(taken={"photos": len(hashes)}, made={"boxes": len(boxes)}, computed=computed)


def _versions(settings: Settings) -> dict[str, Any]:
    return settings.detect.model_dump() | {
        "model": model_version(settings.detect.model),
        "vocabulary": fingerprint(FASHION_VOCABULARY),
        "revision": 1,
    }


DETECT = Stage("detect", detect, reads=("images",), writes=("boxes",), versions=_versions)
