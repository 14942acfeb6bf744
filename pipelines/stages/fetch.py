"""fetch: each photo is copied or downloaded, and decoded to prove that it is one. A video gives a few."""

from collections import Counter

import pyarrow as pa

from pipelines.links import without_credentials
from pipelines.photos.fetcher import Fetcher
from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.state import Outcome


def fetch(step: Step) -> Outcome:
    references = step.read("references").to_pylist()
    fetcher = Fetcher(step.job.workspace, step.cache, step.job.settings.fetch)
    with step.job.display.bar(step.name, len(references)) as advance:
        results = fetcher.fetch([(row["source"], row["folder"]) for row in references], advance)
    images, positions = [], Counter[str]()
    for row, result in zip(references, results, strict=True):
        source = {"merchant": step.job.merchant, "source": without_credentials(row["source"])}
        for photo_hash in list[str | None](result.photo_hashes) or [None]:
            place = {"position": positions[row["product_id"]], "photo_hash": photo_hash}
            images.append(row | vars(result) | source | place)
            positions[row["product_id"]] += 1
    step.write("images", pa.Table.from_pylist(images, TABLES["images"]))
    statuses = Counter(image["status"] for image in images)
    usable = statuses.pop("ok", 0)
    return Outcome(
        taken={"photos": len(images)},
        made={"photos": usable},
        drops=statuses,
        computed=len({each for result in results if result.is_new for each in result.photo_hashes}),
        note="`pinstripe export images` has the reason for each photo that failed" if statuses else None,
    )


FETCH = Stage("fetch", fetch, reads=("references",), writes=("images",), outside=True)
