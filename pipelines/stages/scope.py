"""Limiting discovery to some merchants or categories."""

import difflib
from collections.abc import Collection, Sequence

import pyarrow as pa

from attr_core.categories import paths_of
from pipelines.errors import PinstripeError
from pipelines.product_finder import products_of
from pipelines.stages.base import Step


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


def within_scope(step: Step, crops: pa.Table) -> pa.Table:
    scope = step.job.settings.discover
    if not scope.merchants and not scope.categories:
        return crops
    products = step.read("products", ["merchant", "product_id", "categories"])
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
