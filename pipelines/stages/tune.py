"""tune: the paper's grid search over the filters and cluster sizes, on the join that the workspace keeps."""

from itertools import product

from pydantic import TypeAdapter

from attr_core.tuning import DERIVATIVES, Trial
from pipelines.errors import PinstripeError
from pipelines.stages.base import Stage, Step
from pipelines.stages.join import joined_products
from pipelines.workspace.files import write_atomically
from pipelines.workspace.state import Outcome

TRIALS = TypeAdapter(list[Trial])


def tune(step: Step) -> Outcome:
    settings, (points,), (neighbours,) = step.job.settings, step.inputs["points"], step.inputs["neighbours"]
    if (products := joined_products(points)) < settings.propose.min_products:
        raise PinstripeError(f"there is nothing to tune on: only {products} products have usable photos")
    shares = [
        (points, neighbours, number, str(extractor), settings.propose.model_copy(update={"derivative": derivative}))
        for (number, extractor), derivative in product(enumerate(settings.describe.extractors), DERIVATIVES)
    ]
    trials = [trial for some in step.run_tasks("grid", "pipelines.workers.tune:try_sizes", shares) for trial in some]
    write_atomically(step.folder / "trials.json", TRIALS.dump_json(trials))
    return Outcome(taken={"products": products}, made={"trials": len(trials)})


TUNE = Stage(
    "tune",
    tune,
    reads=("points", "neighbours"),
    writes=("trials",),
    versions=lambda job: (
        job.settings.propose.model_dump(include={"method", "near_duplicate", "large_set"}) | {"revision": 1}
    ),
)
