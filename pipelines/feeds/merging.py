"""Adding a feed's products to a merchant's earlier ones, when none may be retired."""

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

Row = dict[str, Any]
Tables = tuple[pa.Table, pa.Table]


def without(tables: Tables, ids: pa.Array) -> Tables:
    products, references = (table.filter(~pc.field("product_id").isin(ids)) for table in tables)
    return products, references


def merged(earlier: Tables, given: Tables) -> Tables:
    """Both are products and references. A product in both keeps the variants, photos and text that were not given."""
    old_ids, new_ids = (tables[0]["product_id"].combine_chunks() for tables in (earlier, given))
    both = pc.field("product_id").isin(old_ids.filter(pc.is_in(old_ids, new_ids)))
    old_products, old_photos, new_products, new_photos = (_by_product(each.filter(both)) for each in (*earlier, *given))
    products, references = [], []
    for product_id, (new,) in new_products.items():
        (old,) = old_products[product_id]
        others_stay = not set(old["variant_ids"]) <= set(new["variant_ids"])
        product = old | {name: value for name, value in new.items() if value not in (None, "", [])}
        for name in ("variant_ids", "categories", "tags") if others_stay else ():
            product[name] = list(dict.fromkeys(old[name] + new[name]))
        products.append(product)
        photos = new_photos[product_id]
        references += photos if photos and not others_stay else _gallery(old_photos[product_id], photos)
    parts = zip(without(earlier, new_ids), without(given, old_ids), (products, references), strict=True)
    one, other = (pa.concat_tables([old, new, pa.Table.from_pylist(rows, new.schema)]) for old, new, rows in parts)
    return one, other


def _by_product(table: pa.Table) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in table.to_pylist():
        rows[row["product_id"]].append(row)
    return rows


def _gallery(old: list[Row], new: list[Row]) -> list[Row]:
    """In the earlier order. A variant that was given photos has those alone."""
    replaced, given = {each for row in new for each in row["variant_ids"]}, {row["source"]: row for row in new}
    gallery = []
    for row in old:
        others = [each for each in row["variant_ids"] if each not in replaced]
        if again := given.pop(row["source"], None):
            gallery.append(again | {"variant_ids": others + again["variant_ids"]})
        elif others or not row["variant_ids"]:
            gallery.append(row | {"variant_ids": others})
    return [*gallery, *given.values()]
