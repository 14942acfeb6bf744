"""Attribute candidates and rules: when enough of the catalog has changed, or by hand for some of it."""

from airflow.sdk import DAG, Param, chain

from pipelines.scheduling.operators import CATALOG_CHANGED, RETRIES, StageOperator
from pipelines.stages.names import DELIVER, DISCOVER

with DAG(
    "pinstripe_discover",
    schedule=[CATALOG_CHANGED],
    params={
        name: Param([], type=["array", "null"], items={"type": "string"}, description=f"Only these {name}, one a line.")
        for name in ("merchants", "categories")
    },
    max_active_runs=1,
    # Only ingest starts it, and would not while it is paused.
    is_paused_upon_creation=False,
    default_args=RETRIES,
    doc_md=__doc__,
):
    chain(*(StageOperator(stage=stage) for stage in (*DISCOVER, DELIVER[-1])))
