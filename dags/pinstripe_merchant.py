"""One merchant's feeds, from parsing to descriptors. `pinstripe_ingest` starts a run for each, and then publishes."""

from airflow.sdk import DAG, Param, chain

from pipelines.scheduling.operators import RETRIES, StageOperator
from pipelines.stages.names import INGEST

with DAG(
    "pinstripe_merchant",
    params={"merchant": Param("", type="string", description="As the settings name it.")},
    is_paused_upon_creation=False,
    default_args=RETRIES,
    doc_md=__doc__,
):
    chain(*(StageOperator(stage=stage) for stage in INGEST))
