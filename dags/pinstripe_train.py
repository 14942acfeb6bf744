"""Retrains the main-product model on new corrections. The next ingest uses it only if it validated better."""

import os

from airflow.sdk import DAG

from pipelines.scheduling.operators import RETRIES, PinstripeOperator

with DAG(
    "pinstripe_train",
    schedule=os.environ.get("PINSTRIPE_TRAIN_SCHEDULE", "@weekly") or None,
    max_active_runs=1,
    default_args=RETRIES,
    doc_md=__doc__,
):
    PinstripeOperator(task_id="retrain", arguments=["retrain", "--address=auto"])
