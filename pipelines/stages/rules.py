"""rules: the accepted attributes and the pending candidates are the baskets, and their products the items."""

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.product_finder import products_of
from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.state import Outcome


def _members(step: Step) -> pa.Table:
    """A row for each product in each basket. An attribute's id stands where a candidate's does."""
    columns, decided = ["candidate_id", "merchant", "product_id"], step.decisions
    pending = ~pc.field("candidate_id").isin(pa.array(decided.candidates, pa.string()))
    members = step.read("candidate_matches").filter(pc.field("is_member") & pending).select(columns)
    listed = set(products_of(step.read("products", columns[1:])))
    confirmed = [
        dict(zip(columns, (attribute.attribute_id, *product), strict=True))
        for attribute in decided.attributes
        for product in attribute.holders
        if product in listed
    ]
    return pa.concat_tables([pa.Table.from_pylist(confirmed, members.schema), members])


def rules(step: Step) -> Outcome:
    members, count = _members(step), 0
    if baskets := len(members["candidate_id"].unique()):
        arguments = (members, step.job.settings.rules, step.folder / "rules.parquet")
        (count,) = step.run_tasks("mine", "pipelines.workers.rules:write_rules", [arguments])
    else:
        step.write("rules", TABLES["rules"].empty_table())
    note = "no two products share enough candidates: see rules.min_count" if baskets and not count else None
    return Outcome(taken={"baskets": baskets}, made={"rules": count}, note=note)


RULES = Stage(
    "rules",
    rules,
    reads=("products", "candidate_matches"),
    writes=("rules",),
    versions=lambda job: job.settings.rules.model_dump() | {"revision": 2},
    decisions=lambda job: job.decided,
)
