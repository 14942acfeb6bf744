"""What the catalog already says about the products in the join."""

from collections import defaultdict
from dataclasses import dataclass

from attr_core.labels import Labels, category_levels, words_of
from pipelines.product_finder import Product, products_of
from pipelines.workers.jobs import Queueing
from pipelines.workspace.state import read_tables


@dataclass(frozen=True)
class CatalogText:
    """`labels` are categories, tags and accepted attributes."""

    labels: Labels
    words: Labels
    categories: set[str]


def catalog_text(job: Queueing, products: list[Product]) -> CatalogText:
    table = read_tables(job.products, ["merchant", "product_id", "title", "description", "categories", "tags"])
    row_of = dict(zip(products_of(table), table.to_pylist(), strict=True))
    labels = defaultdict(list)
    for merchant, product_id, name in job.accepted:
        labels[merchant, product_id].append(name)
    rows = [row_of[product] for product in products]
    for product, row in zip(products, rows, strict=True):
        labels[product] += [*row["tags"], *(level for each in row["categories"] for level in category_levels(each))]
    return CatalogText(
        Labels.of([labels[product] for product in products]),
        Labels.of([words_of(" ".join([row["title"], row["description"], *row["tags"]])) for row in rows]),
        {category for row in rows for category in row["categories"]},
    )
