"""From the ids that a shop's own systems use to products."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipelines.errors import PinstripeError

Product = tuple[str, str]

FINDER_COLUMNS = ["merchant", "product_id", "variant_ids"]


def key_of(row: Mapping[str, Any]) -> Product:
    return row["merchant"], row["product_id"]


def products_of(table: pa.Table) -> list[Product]:
    return list(zip(table["merchant"].to_pylist(), table["product_id"].to_pylist(), strict=True))


@dataclass(frozen=True)
class ProductFinder:
    """An id is a product's if any has it, and otherwise a variant's."""

    _by_id: dict[str, list[Product]]
    _by_variant: dict[str, list[Product]]

    @classmethod
    def of(cls, products: pa.Table) -> "ProductFinder":
        by_id, by_variant = defaultdict(list), defaultdict(list)
        for product, variants in zip(products_of(products), products["variant_ids"].to_pylist(), strict=True):
            by_id[product[1]].append(product)
            for variant in variants:
                by_variant[variant].append(product)
        return cls(dict(by_id), dict(by_variant))

    def find(self, given: str, merchant: str | None) -> Product | None:
        for index in (self._by_id, self._by_variant):
            if found := [product for product in index.get(given, ()) if merchant in (None, product[0])]:
                if len(owners := sorted({owner for owner, _ in found})) > 1:
                    raise PinstripeError(f"the merchants {', '.join(owners)} all have a product {given}: name one")
                return found[0]
        return None
