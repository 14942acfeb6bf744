"""What a feed holds, found without a workspace or the network."""

import os
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.errors import PinstripeError
from pipelines.feeds.catalog import SKIPPED, read_feeds
from pipelines.feeds.formats import Field
from pipelines.links import is_stored, is_web
from pipelines.settings import Config, load_settings


@dataclass(frozen=True, slots=True)
class Problem:
    feed: str
    line: int
    product_id: str | None
    status: str
    error: str


@dataclass(frozen=True)
class Inspection:
    """`row_counts` add up to `rows`: each starts a `product`, adds a `variant` to one, or is skipped."""

    format: str
    mapping: dict[Field, list[str]]
    rows: int
    row_counts: dict[str, int]
    products: int
    images: int
    first_id: str
    first_title: str
    problems: list[Problem]


def inspect(feed: str | os.PathLike[str], *, merchant: str = "default", config: Config = None) -> Inspection:
    """Parse a feed and count what it holds."""
    if is_web(os.fspath(feed)) or is_stored(os.fspath(feed)):
        raise PinstripeError("inspect uses no network: download the feed, or use `pinstripe run --until parse`")
    settings = load_settings(config)
    catalog = read_feeds([feed], settings.parse_of(merchant), settings.fetch)
    problems = [Problem(**row) for batch in catalog.problems.to_batches(10_000) for row in batch.to_pylist()]
    skipped, products = Counter(each.status for each in problems if each.status in SKIPPED), catalog.products
    stills = catalog.photos.filter(~pc.field("is_video"))["source"]
    return Inspection(
        format=catalog.feeds[0].format,
        mapping=catalog.feeds[0].mapping,
        rows=catalog.rows,
        row_counts={"product": len(products), "variant": catalog.rows - len(products) - skipped.total(), **skipped},
        products=len(products),
        images=len(stills.cast(pa.string()).unique()),
        first_id=products["product_id"][0].as_py(),
        first_title=products["title"][0].as_py(),
        problems=problems,
    )
