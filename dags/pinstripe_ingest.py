"""Each merchant's feeds, daily, and then one release of the whole catalog. Discovery follows when it is due."""

import os
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, chain, task
from airflow.sdk.exceptions import AirflowSkipException

from pipelines.scheduling.operators import CATALOG_CHANGED, RETRIES, PinstripeOperator, StageOperator
from pipelines.stages.names import DELIVER

SCHEDULE = os.environ.get("PINSTRIPE_INGEST_SCHEDULE", "@daily") or None


@task(outlets=[CATALOG_CHANGED])
def discovery_is_due(published: Any) -> None:
    if not published["discovery_due"]:
        raise AirflowSkipException("Too little has changed since the last discovery.")


with DAG("pinstripe_ingest", schedule=SCHEDULE, max_active_runs=1, default_args=RETRIES, doc_md=__doc__):
    merchants = PinstripeOperator(task_id="merchants", arguments=["merchants"], returns="merchants")
    # A run for each: with hundreds of merchants' stages in one run, a turn of the scheduler takes ten seconds.
    ingested = TriggerDagRunOperator.partial(
        task_id="ingest",
        trigger_dag_id="pinstripe_merchant",
        wait_for_completion=True,
        poke_interval=5,
        retries=0,
        max_active_tis_per_dag=int(os.environ.get("PINSTRIPE_MERCHANTS_AT_ONCE", 4)),
        map_index_template="{{ task.conf.merchant }}",
    ).expand(conf=merchants.output.map(lambda name: {"merchant": name}))
    # A merchant that failed is published as it last was, and fails the run only at the end.
    deliver = [StageOperator(stage=DELIVER[0], trigger_rule="all_done"), *(StageOperator(stage=s) for s in DELIVER[1:])]
    chain(ingested, *deliver, discovery_is_due(deliver[-1].output))
    chain(ingested, EmptyOperator(task_id="every_merchant_succeeded"))
