"""join: every patch's nearest patches among the other products."""

from pipelines.batches import batches
from pipelines.stages.base import Stage, Step
from pipelines.workspace.state import Outcome

CELLS_PER_TASK = 64


def join(step: Step) -> Outcome:
    settings = step.job.settings
    points, neighbours = step.folder / "points", step.folder / "neighbours"
    points.mkdir()
    neighbours.mkdir()
    if described_products(step) < settings.propose.min_products:
        return Outcome(taken={"patches": 0}, made={"hits": 0})

    ((patches, cells),) = step.run_tasks(
        "project",
        "pipelines.workers.join:project",
        [(step.job.workspace, step.inputs["crops"], settings.join.dimensions, points)],
    )
    hits = step.run_tasks(
        "cells",
        "pipelines.workers.join:find_neighbours",
        [(points, some, settings.join.neighbours, neighbours) for some in batches(range(cells), CELLS_PER_TASK)],
    )
    return Outcome(taken={"patches": patches}, made={"hits": sum(hits)})


def described_products(step: Step) -> int:
    return len(step.read("crops", ["merchant", "product_id"]).group_by(["merchant", "product_id"]).aggregate([]))


JOIN = Stage(
    "join",
    join,
    reads=("crops",),
    writes=("points", "neighbours"),
    versions=lambda job: (
        job.settings.join.model_dump() | {"min_products": job.settings.propose.min_products, "revision": 1}
    ),
)
