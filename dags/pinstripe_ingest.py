"""Each merchant's feeds, daily, and then one release of the whole catalog. Discovery follows when it is due."""

import os
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, chain, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

from pipelines.scheduling.operators import CATALOG_CHANGED, RETRIES, PinstripeOperator, StageOperator
from pipelines.stages.names import DELIVER, INGEST


@task_group
def ingest(merchant: str) -> None:
    chain(*(StageOperator(stage=stage, merchant=merchant) for stage in INGEST))


@task(outlets=[CATALOG_CHANGED])
def discovery_is_due(published: Any) -> None:
    if not published["discovery_due"]:
        raise AirflowSkipException("Too little has changed since the last discovery.")


with DAG(
    "pinstripe_ingest",
    schedule=os.environ.get("PINSTRIPE_INGEST_SCHEDULE", "@daily") or None,
    max_active_runs=1,
    max_active_tasks=8,
    default_args=RETRIES,
    doc_md=__doc__,
):
    merchants = PinstripeOperator(task_id="merchants", arguments=["merchants"], returns="merchants")
    ingested = ingest.expand(merchant=merchants.output)
    # A merchant that failed is published as it last was, and fails the run only at the end.
    deliver = [StageOperator(stage=DELIVER[0], trigger_rule="all_done"), *(StageOperator(stage=s) for s in DELIVER[1:])]
    chain(ingested, *deliver, discovery_is_due(deliver[-1].output))
    chain(ingested, EmptyOperator(task_id="every_merchant_succeeded"))
