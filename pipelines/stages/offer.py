"""offer: the catalog's photos are measured against the accepted attributes. Nothing is assigned here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from attr_core.categories import is_allowed, levels_of
from pipelines.batches import batches
from pipelines.errors import PinstripeError
from pipelines.models.hub import model_version
from pipelines.product_finder import Product, products_of
from pipelines.stages.base import Stage, Step
from pipelines.stages.describe import CROPS, describe_crops
from pipelines.tables import TABLES
from pipelines.workers.jobs import Attribute
from pipelines.workspace.cache import Cache
from pipelines.workspace.spaces import Origin
from pipelines.workspace.state import Outcome

CROPS_PER_TASK = 2048


def offer(step: Step) -> Outcome:
    attributes, crops = step.decisions.attributes, step.read("crops", CROPS.names)
    by_space = defaultdict(list)
    for attribute in attributes if len(crops) else []:
        by_space[attribute.space_id].append(attribute)
    products = step.read("products", ["merchant", "product_id", "categories"])
    levels = dict(zip(products_of(products), map(levels_of, products["categories"].to_pylist()), strict=True))
    rows, computed, stranded = [], 0, []
    for some in by_space.values():
        if (count := _measure(step, some, crops)) is None:
            stranded += [attribute.name for attribute in some]
            continue
        computed += count
        rows += [row for attribute in some for row in _matches(attribute, _cache(step, attribute), crops, levels)]
    step.write("attribute_matches", pa.Table.from_pylist(rows, TABLES["attribute_matches"]))
    note = f"the backbone's weights have changed under {', '.join(stranded)}: move each to the current model in review"
    return Outcome(
        taken={"attributes": len(attributes)},
        made={"matches": len(rows)},
        drops={"attribute_without_backbone": len(stranded)},
        computed=computed,
        note=note if stranded else None,
    )


def _cache(step: Step, attribute: Attribute) -> Cache:
    return Cache(step.job.workspace.cache(f"offer-{attribute.definition_id}"))


def _measure(step: Step, attributes: Sequence[Attribute], crops: pa.Table) -> int | None:
    """Fill the caches of one space's attributes, and say how many crops were new. None if its backbone is gone."""
    from pipelines.database.decisions import restore_space

    workspace, keys = step.job.workspace, crops["key"].to_pylist()
    restore_space(step.job.database, workspace, attributes[0].space_id)
    origin, lacking = Origin.of(workspace, attributes[0].space_id), defaultdict(list)
    for attribute in attributes:
        lacking[tuple(_cache(step, attribute).missing(keys))].append((attribute, _cache(step, attribute)))
    new = set().union(*lacking)
    if origin.cache(workspace).missing(new):
        try:
            if model_version(origin.extractor.backbone) != origin.backbone_version:
                return None
        except PinstripeError:
            return None
        describe_crops(step, crops, origin)
    shares = [(workspace, some, part) for missing, some in lacking.items() for part in batches(missing, CROPS_PER_TASK)]
    if shares:
        step.run_tasks("measure", "pipelines.workers.offer:measure", shares)
    return len(new)


def _matches(
    attribute: Attribute, cache: Cache, crops: pa.Table, levels: dict[Product, set[str]]
) -> list[dict[str, object]]:
    """The photos within the threshold, and the best of each holder whose confirmed photos have all gone."""
    measured = cache.read(crops["key"].to_pylist(), ["distance", "coverage"])
    table = pa.table({name: crops[name] for name in ("merchant", "product_id", "photo_hash")})
    for name in ("distance", "coverage"):
        table = table.append_column(name, measured[name])
    confirmed = {(merchant, product_id): set(photos) for merchant, product_id, photos in attribute.products}
    holds = pc.field("product_id").isin(pa.array([product_id for _, product_id in confirmed], pa.string()))
    by_product: dict[Product, dict[str, Any]] = defaultdict(dict)
    for row in table.filter((pc.field("distance") <= attribute.threshold) | holds).to_pylist():
        by_product[row["merchant"], row["product_id"]].setdefault(row["photo_hash"], row)

    found = []
    for product, photos in by_product.items():
        within = [row for row in photos.values() if row["distance"] <= attribute.threshold]
        if product in confirmed and confirmed[product].isdisjoint(photos):
            found += within or [min(photos.values(), key=lambda row: row["distance"])]
        elif is_allowed(levels[product], attribute.allowed, attribute.barred):
            found += within
    return [row | {"attribute_id": attribute.attribute_id, "definition_id": attribute.definition_id} for row in found]


OFFER = Stage(
    "offer",
    offer,
    reads=("products", "crops"),
    writes=("attribute_matches",),
    versions=lambda _: {"revision": 1},
    decisions=lambda job: job.decided,
)
