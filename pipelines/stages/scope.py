"""The part of the catalog that discovery covers, and how much of that has changed."""

import difflib
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from attr_core.categories import paths_of
from pipelines.errors import PinstripeError
from pipelines.product_finder import products_of
from pipelines.settings import DiscoverSettings
from pipelines.workspace.files import Place
from pipelines.workspace.state import read_tables


def _path(category: str) -> str:
    return paths_of([category.casefold()])[0]


def _names_of(category: str) -> set[str]:
    """`Women > Tops > Shirts` answers to any run of its levels, such as `Tops` or `Women > Tops`."""
    parts = _path(category).split(" > ")
    return {" > ".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}


def _check(setting: str, wanted: Sequence[str], known: Collection[str]) -> None:
    for name in wanted:
        if name not in known:
            close = difflib.get_close_matches(name, sorted(known), n=1)
            raise PinstripeError(
                f"{setting}: no product has {name!r}" + (f" (did you mean {close[0]}?)" if close else "")
            )


def within_scope(scope: DiscoverSettings, product_files: Sequence[Place], crops: pa.Table) -> pa.Table:
    if not scope.merchants and not scope.categories:
        return crops
    products = read_tables(product_files, ["merchant", "product_id", "categories"])
    categories, wanted = products["categories"].to_pylist(), list(map(_path, scope.categories))
    names = {category: _names_of(category) for category in set().union(*categories)}
    _check("discover.merchants", scope.merchants, set(products["merchant"].to_pylist()))
    _check("discover.categories", wanted, set().union(*names.values()))
    inside = {
        product
        for product, own in zip(products_of(products), categories, strict=True)
        if (not scope.merchants or product[0] in scope.merchants)
        and (not wanted or any(names[category].intersection(wanted) for category in own))
    }
    return crops.filter(pa.array([product in inside for product in products_of(crops)], pa.bool_()))


def changed_share(scope: DiscoverSettings, points: Place, products: Sequence[Place], crops: Sequence[Place]) -> float:
    """The products that have come, gone or changed a main box since the join, over those that it had."""
    product, crop = ["merchant", "product_id"], ["merchant", "product_id", "key"]
    then, now = read_tables([points / "crops.parquet"], crop), within_scope(scope, products, read_tables(crops, crop))
    both = pa.concat_tables(each.group_by(crop).aggregate([]) for each in (then, now))
    changed = both.group_by(crop).aggregate([([], "count_all")]).filter(pc.field("count_all") == 1)
    return len(changed.group_by(product).aggregate([])) / max(1, len(then.group_by(product).aggregate([])))
