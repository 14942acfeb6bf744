"""Shoppers' baskets or visits: a table with a row for each product in each."""

from array import array
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy import sparse

from pipelines.errors import PinstripeError
from pipelines.feeds.records import Header, read_records
from pipelines.product_finder import Product, ProductFinder

BASKET_COLUMNS = ("basket_id", "order_id", "visit_id", "session_id")
PRODUCT_COLUMNS = ("product_id", "variant_id", "item_id")
# More than this is a crawler's visit or a wholesale order, and says nothing of taste.
LARGEST_BASKET = 100

_HEADER = Header(
    lambda columns: all(set(columns) & set(names) for names in (BASKET_COLUMNS, PRODUCT_COLUMNS)),
    f"one of {', '.join(BASKET_COLUMNS)} and one of {', '.join(PRODUCT_COLUMNS)}",
)


def read_baskets(
    path: Path, encoding: str, finder: ProductFinder, numbers: Mapping[Product, int]
) -> tuple[sparse.csr_array, Counter[str]]:
    """A (baskets, products) matrix of ones, for the products that have `numbers`, and what was dropped."""
    number_of: dict[tuple[str | None, str], int] = {}
    cells, drops, rows = array("q"), Counter[str](), 0
    for place, row in read_records(path, encoding, "baskets", _HEADER):
        if not rows and not _HEADER.fits(list(row)):
            raise PinstripeError(f"{path} needs the columns {_HEADER.wanted}")
        rows += 1
        basket, given = (next(filter(None, map(row.get, names)), "") for names in (BASKET_COLUMNS, PRODUCT_COLUMNS))
        merchant = row.get("merchant") or None
        try:
            product = finder.find(given, merchant)
        except PinstripeError as error:
            raise PinstripeError(f"{path} {place}: {error} in a merchant column") from None
        drops["row_without_basket" if product else "row_of_unknown_product"] += not (basket and product)
        if basket:
            # Shops number their own orders, so two merchants' may have one id.
            number = number_of.setdefault((merchant, basket), len(number_of))
            if product and product in numbers:
                cells.extend((number, numbers[product]))
    if drops["row_of_unknown_product"] == rows:
        raise PinstripeError(f"no row of {path} names a product or a variant of the feeds")
    baskets, products = np.unique(np.array(cells, dtype=np.int64).reshape(-1, 2), axis=0).T
    oversized = np.bincount(baskets, minlength=len(number_of)) > LARGEST_BASKET
    drops["oversized_basket"] = int(oversized.sum())
    kept = ~oversized[baskets]
    ones = np.ones(kept.sum(), dtype=np.int32)
    return sparse.csr_array((ones, (baskets[kept], products[kept])), shape=(len(number_of), len(numbers))), +drops
