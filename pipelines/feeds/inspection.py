"""What a feed holds, found without a workspace or the network."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipelines.feeds.catalog import Problem
from pipelines.feeds.google import read_feeds
from pipelines.settings import Config, load_settings


@dataclass(frozen=True)
class Inspection:
    format: str
    rows: int
    products: int
    images: int
    first_id: str
    first_title: str
    problems: list[Problem]


def inspect(feed: str | os.PathLike[str], *, config: Config = None) -> Inspection:
    """Parse a feed and count what it holds."""
    catalog = read_feeds([Path(feed)], load_settings(config).parse)
    first = next(iter(catalog.products.values()))
    return Inspection(
        catalog.format,
        catalog.rows,
        len(catalog.products),
        catalog.distinct_photos(),
        first.product_id,
        first.title,
        catalog.problems,
    )
