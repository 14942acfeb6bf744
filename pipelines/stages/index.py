"""index: the similar-products index gains the new products and loses those that have gone."""

from collections import defaultdict

from pipelines.product_finder import products_of
from pipelines.stages.base import Stage, Step
from pipelines.stages.describe import CROPS, describe_crops, descriptor_versions
from pipelines.workspace.state import Outcome


def index(step: Step) -> Outcome:
    crops, folder, added = step.read("crops", CROPS.names), step.folder / "similar", 0
    folder.mkdir()
    keys = defaultdict(list)
    for product, key in zip(products_of(crops), crops["key"].to_pylist(), strict=True):
        keys[product].append(key)
    if keys:
        arguments = (describe_crops(step, crops)[0], dict(keys), step.previous.get("similar"), folder)
        (added,) = step.run_tasks("update", "pipelines.workers.index:update_index", [arguments])
    return Outcome(taken={"crops": len(crops)}, made={"products": len(keys)}, computed=added)


INDEX = Stage(
    "index",
    index,
    reads=("crops",),
    writes=("similar",),
    versions=lambda job: {"descriptors": descriptor_versions(job), "revision": 1},
)
