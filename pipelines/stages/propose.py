"""propose: the join's hits are filtered and clustered into candidates, and the catalog is ranked against each."""

from collections import Counter
from pathlib import Path
from typing import Any

from attr_core.vocabulary import vocabulary
from pipelines.batches import batches
from pipelines.product_finder import FINDER_COLUMNS, ProductFinder, products_of
from pipelines.stages.base import Job, Stage, Step, cache_of
from pipelines.stages.describe import DESCRIBE, descriptor_versions
from pipelines.stages.join import joined_products
from pipelines.tables import TABLES
from pipelines.workers.jobs import Look, Queueing
from pipelines.workspace.files import fingerprint, open_parquet, remove_folder
from pipelines.workspace.state import Outcome

CROPS_PER_TASK = 1024
# The queue keeps each task's file open.
MOST_TASKS = 200
_WRITES = ("candidates", "candidate_patches", "candidate_matches")


def propose(step: Step) -> Outcome:
    settings, (points,), drops = step.job.settings, step.inputs["points"], Counter[str]()
    products, fewest, clusters, candidates = joined_products(points), settings.propose.min_products, 0, 0
    if products < fewest:
        why = f"an attribute needs {fewest} products with usable photos, and there are {products}"
    else:
        why = f"no distinctive look recurs in {fewest} or more of the {products} products"
        looks, clusters = _find_looks(step, drops)
        if looks:
            candidates = _queue(step, looks, drops)
            why = "each look that recurs is already a category, a tag or an attribute" if drops["known_label"] else why
    if not candidates:
        for name in _WRITES:
            step.write(name, TABLES[name].empty_table())
    return Outcome(
        taken={"products": products},
        made={"clusters": clusters, "candidates": candidates},
        drops=drops,
        note=None if candidates else f"no candidates: {why}",
    )


def _find_looks(step: Step, drops: Counter[str]) -> tuple[list[Look], int]:
    """Every extractor's looks and the crowd's, and how many clusters there were."""
    settings, (points,), (neighbours,) = step.job.settings, step.inputs["points"], step.inputs["neighbours"]
    shares = [(points, neighbours, number, settings.propose) for number in range(len(settings.describe.extractors))]
    looks, clusters = list[Look](), 0
    for found, count, dropped in step.run_tasks("cluster", "pipelines.workers.propose:find_looks", shares):
        looks, clusters = looks + found, clusters + count
        drops.update(dropped)
    if settings.feedback.baskets:
        baskets, dropped = _baskets(step)
        drops.update(dropped)
        arguments = (points, baskets, settings)
        ((found, dropped),) = step.run_tasks("crowd", "pipelines.workers.crowd:find_crowd_looks", [arguments])
        looks += found
        drops.update(dropped)
    return looks, clusters


def _baskets(step: Step) -> tuple[Any, Counter[str]]:
    """Read here, as the file need not be on the workers' machines."""
    from pipelines.feeds.baskets import read_baskets

    settings, (points,) = step.job.settings, step.inputs["points"]
    joined = open_parquet(points / "crops.parquet").read(["merchant", "product_id", "product"])
    numbers = dict(zip(products_of(joined), joined["product"].to_pylist(), strict=True))
    finder = ProductFinder.of(step.read("products", FINDER_COLUMNS))
    return read_baskets(Path(str(settings.feedback.baskets)), settings.parse.encoding, finder, numbers)


def _queue(step: Step, looks: list[Look], drops: Counter[str]) -> int:
    job, (points,), scratch = step.job, step.inputs["points"], step.folder / "distances"
    scratch.mkdir()
    crops = len(open_parquet(points / "crops.parquet").read(["crop"])["crop"].unique())
    shares = [
        (points, job.settings.describe.extractors, looks, some, scratch)
        for some in batches(range(crops), max(CROPS_PER_TASK, crops // MOST_TASKS))
    ]
    step.run_tasks("rank", "pipelines.workers.propose:rank", shares)
    queueing = Queueing(
        settings=job.settings,
        points=points,
        descriptors=cache_of(job, DESCRIBE.name, descriptor_versions(job)),
        products=step.inputs["products"],
        decided=step.decisions,
        looks=looks,
        distances=scratch,
        output=step.folder,
    )
    ((candidates, dropped),) = step.run_tasks("queue", "pipelines.workers.review_queue:write_queue", [(queueing,)])
    remove_folder(scratch)
    drops.update(dropped)
    return int(candidates)


def _versions(job: Job) -> dict[str, Any]:
    settings = job.settings
    return settings.propose.model_dump() | {
        "feedback": settings.feedback.model_dump(exclude={"baskets"}),
        "vocabulary": fingerprint([term.prompt for term in vocabulary()]),
        "revision": 2,
    }


PROPOSE = Stage(
    "propose",
    propose,
    reads=("products", "points", "neighbours"),
    writes=_WRITES,
    versions=_versions,
    decisions=lambda job: job.decided,
    files=lambda job: [job.settings.feedback.baskets] if job.settings.feedback.baskets else [],
)
