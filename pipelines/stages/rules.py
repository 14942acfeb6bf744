"""rules: the candidates are the baskets, and their member products the items."""

from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.state import Outcome


def rules(step: Step) -> Outcome:
    baskets, count = len(step.read("candidates")), 0
    if baskets:
        arguments = (step.inputs["candidate_matches"], step.job.settings.rules, step.folder / "rules.parquet")
        (count,) = step.run_tasks("mine", "pipelines.workers.rules:write_rules", [arguments])
    else:
        step.write("rules", TABLES["rules"].empty_table())
    note = "no two products share enough candidates: see rules.min_count" if baskets and not count else None
    return Outcome(taken={"baskets": baskets}, made={"rules": count}, note=note)


RULES = Stage(
    "rules",
    rules,
    reads=("candidates", "candidate_matches"),
    writes=("rules",),
    versions=lambda job: job.settings.rules.model_dump() | {"revision": 2},
)
