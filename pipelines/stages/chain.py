"""The stages, in the order that `names` declares."""

from collections.abc import Iterable

from pipelines.errors import PinstripeError
from pipelines.stages import names
from pipelines.stages.base import Stage
from pipelines.stages.describe import DESCRIBE
from pipelines.stages.detect import DETECT
from pipelines.stages.fetch import FETCH
from pipelines.stages.index import INDEX
from pipelines.stages.join import JOIN
from pipelines.stages.offer import OFFER
from pipelines.stages.parse import PARSE
from pipelines.stages.propose import PROPOSE
from pipelines.stages.publish import PUBLISH
from pipelines.stages.rules import RULES
from pipelines.stages.select import SELECT

_STAGES = {
    stage.name: stage for stage in (PARSE, FETCH, DETECT, SELECT, DESCRIBE, JOIN, PROPOSE, RULES, INDEX, OFFER, PUBLISH)
}
INGEST, DISCOVER, DELIVER, CHAIN = (
    tuple(_STAGES[name] for name in part) for part in (names.INGEST, names.DISCOVER, names.DELIVER, names.CHAIN)
)


def stage_named(name: str) -> Stage:
    if name not in _STAGES:
        raise PinstripeError(f"{name!r} is not a stage: choose from {', '.join(names.CHAIN)}")
    return _STAGES[name]


def written_by(stages: Iterable[Stage]) -> set[str]:
    return {name for stage in stages for name in stage.writes}
