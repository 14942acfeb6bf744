"""propose: the join's hits are filtered and clustered into candidates, and the catalog is ranked against each."""

import shutil

from pipelines.batches import batches
from pipelines.stages.base import Stage, Step
from pipelines.stages.join import described_products
from pipelines.tables import TABLES
from pipelines.workspace.state import Outcome

CROPS_PER_TASK = 1024
_WRITES = ("candidates", "candidate_patches", "candidate_matches")


def propose(step: Step) -> Outcome:
    settings, products = step.job.settings.propose, described_products(step)
    if products < settings.min_products:
        why = f"an attribute needs {settings.min_products} products with usable photos, and there are {products}"
        return _nothing(step, products, {}, why)

    (points,), (neighbours,), scratch = step.inputs["points"], step.inputs["neighbours"], step.folder / "scratch"
    scratch.mkdir()
    ((clusters, crops, drops),) = step.run_tasks(
        "cluster", "pipelines.workers.propose:cluster", [(points, neighbours, settings, scratch)]
    )
    if not clusters:
        why = f"no distinctive look recurs in {settings.min_products} or more of the {products} products"
        return _nothing(step, products, drops, why)

    shares = batches(range(crops), CROPS_PER_TASK)
    step.run_tasks("rank", "pipelines.workers.propose:rank", [(points, some, scratch) for some in shares])
    ((candidates, more_drops),) = step.run_tasks(
        "queue",
        "pipelines.workers.review_queue:write_queue",
        [(points, step.inputs["products"], settings, scratch, step.folder)],
    )
    shutil.rmtree(scratch)
    if not candidates:
        return _nothing(step, products, drops | more_drops, "each look that recurs is already a category or a tag")
    return Outcome(taken={"products": products}, made={"candidates": candidates}, drops=drops | more_drops)


def _nothing(step: Step, products: int, drops: dict[str, int], why: str) -> Outcome:
    for name in _WRITES:
        step.write(name, TABLES[name].empty_table())
    return Outcome(taken={"products": products}, made={"candidates": 0}, drops=drops, note=f"no candidates: {why}")


PROPOSE = Stage(
    "propose",
    propose,
    reads=("products", "crops", "points", "neighbours"),
    writes=_WRITES,
    versions=lambda job: job.settings.propose.model_dump() | {"revision": 1},
)
