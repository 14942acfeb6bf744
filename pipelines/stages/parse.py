"""parse: the feeds become products and references to their photos."""

from dataclasses import asdict

import pyarrow as pa

from pipelines.feeds.google import read_feeds
from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.state import Outcome

REFERENCES = pa.schema(
    {
        "product_id": pa.string(),
        "source": pa.string(),
        "folder": pa.string(),
        "variant_ids": pa.list_(pa.string()),
    }
)


def parse(step: Step) -> Outcome:
    catalog = read_feeds(step.job.feeds, step.job.settings.parse)
    products = [catalog.products[product_id] for product_id in sorted(catalog.products)]
    owner = {"merchant": step.job.merchant}
    references = [
        {
            "product_id": product.product_id,
            "source": photo.source,
            "folder": str(photo.folder),
            "variant_ids": variant_ids,
        }
        for product in products
        for photo, variant_ids in sorted(product.photos.items(), key=lambda pair: pair[0].is_video)
    ]
    problems = [owner | asdict(problem) for problem in catalog.problems]
    step.write("products", pa.Table.from_pylist([owner | vars(product) for product in products], TABLES["products"]))
    step.write("feed_problems", pa.Table.from_pylist(problems, TABLES["feed_problems"]))
    step.write("references", pa.Table.from_pylist(references, REFERENCES))
    return Outcome(taken={"rows": catalog.rows}, made={"products": len(products)}, drops=catalog.problem_counts())


PARSE = Stage("parse", parse, reads=(), writes=("products", "feed_problems", "references"), outside=True)
