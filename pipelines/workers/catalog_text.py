"""What the catalog already says about the products in the join."""

from collections import defaultdict
from dataclasses import dataclass

from attr_core.categories import levels_of
from attr_core.labels import Labels, words_of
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
    for attribute in job.decided.attributes:
        for product in attribute.holders:
            labels[product].append(attribute.name)
    # The join may be older than the catalog.
    retired = {"title": "", "description": "", "categories": [], "tags": []}
    rows = [row_of.get(product, retired) for product in products]
    for product, row in zip(products, rows, strict=True):
        labels[product] += [*row["tags"], *levels_of(row["categories"])]
    return CatalogText(
        Labels.of([labels[product] for product in products]),
        Labels.of([words_of(" ".join([row["title"], row["description"], *row["tags"]])) for row in rows]),
        {category for row in rows for category in row["categories"]},
    )
