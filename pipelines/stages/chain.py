"""The chain of stages, declared once."""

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

INGEST = (PARSE, FETCH, DETECT, SELECT, DESCRIBE)
DISCOVER = (JOIN, PROPOSE, RULES)
DELIVER = (INDEX, OFFER, PUBLISH)
CHAIN = (*INGEST, *DISCOVER, *DELIVER)
