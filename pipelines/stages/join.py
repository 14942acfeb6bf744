"""join: every patch's nearest patches among the other styles, in each extractor's space."""

from collections.abc import Hashable, Sequence
from typing import Any

import pyarrow as pa

from pipelines.batches import batches
from pipelines.models.hub import model_version
from pipelines.product_finder import products_of
from pipelines.stages.base import Job, Stage, Step
from pipelines.stages.describe import CROPS, describe_crops, descriptor_versions
from pipelines.stages.scope import within_scope
from pipelines.workspace.files import Place, open_parquet, write_parquet
from pipelines.workspace.spaces import Origin
from pipelines.workspace.state import Outcome

CELLS_PER_TASK = 64


def join(step: Step) -> Outcome:
    settings, everything = step.job.settings, step.read("crops", CROPS.names)
    points, neighbours = step.folder / "points", step.folder / "neighbours"
    points.mkdir()
    neighbours.mkdir()
    crops = within_scope(settings.discover, step.inputs.get("products", []), everything)
    drops = {"crop_out_of_scope": len(everything) - len(crops)}
    owners, keys = products_of(crops), crops["key"].to_pylist()
    # Keys are hashes, so the lowest are a fair sample. Those crops are numbered first.
    distinct = sorted(set(keys))
    sample = set(distinct[: settings.join.max_crops])
    drops["crop_only_ranked"] = len(distinct) - len(sample)
    crops = crops.append_column("product", _numbered(owners, owners))
    crops = crops.append_column("crop", _numbered(keys, sorted(keys, key=lambda key: key not in sample)))
    write_parquet(crops, points / "crops.parquet")
    if (products := joined_products(points)) < settings.propose.min_products:
        return Outcome(taken={"patches": 0}, made={"hits": 0}, drops=drops)

    extractors, cache = settings.describe.extractors, describe_crops(step, crops)[0]
    origins = [
        Origin(
            describe=settings.describe,
            number=number,
            backbone_version=model_version(each.backbone),
            cache_name=cache.folder.name,
        )
        for number, each in enumerate(extractors)
    ]
    spaces = step.run_tasks(
        "project",
        "pipelines.workers.join:project",
        [(step.job.workspace, points, origin, settings.join.dimensions, len(sample)) for origin in origins],
    )
    (styles,) = step.run_tasks("styles", "pipelines.workers.join:mark_styles", [(points, len(extractors))])
    shares = [
        (points, number, some, settings.join.neighbours, neighbours)
        for number, (_, cells) in enumerate(spaces)
        for some in batches(range(cells), CELLS_PER_TASK)
    ]
    hits = step.run_tasks("cells", "pipelines.workers.join:find_neighbours", shares)
    return Outcome(
        taken={"patches": sum(patches for patches, _ in spaces)},
        made={"hits": sum(hits)},
        drops=drops | {"same_style": products - styles},
    )


def _numbered(values: Sequence[Hashable], in_order: Sequence[Hashable]) -> pa.Array:
    number_of = {value: number for number, value in enumerate(dict.fromkeys(in_order))}
    return pa.array(map(number_of.get, values), pa.int64())


def joined_products(points: Place) -> int:
    return len(open_parquet(points / "crops.parquet").read(["product"])["product"].unique())


def _versions(job: Job) -> dict[str, Any]:
    settings = job.settings
    return settings.join.model_dump() | {
        "descriptors": descriptor_versions(job),
        "distances": [each.distance for each in settings.describe.extractors],
        "scope": settings.discover.model_dump(exclude={"min_change"}),
        "min_products": settings.propose.min_products,
        "revision": 4,
    }


JOIN = Stage(
    "join",
    join,
    reads=("crops",),
    writes=("points", "neighbours"),
    versions=_versions,
    reads_too=lambda job: ("products",) if job.settings.discover.categories or job.settings.discover.merchants else (),
)
