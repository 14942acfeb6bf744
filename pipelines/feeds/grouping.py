"""From rows to products: variants are grouped, and each product gets its first text and all its lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipelines.feeds.rows import SHARED_PHOTO, VIDEO, Integers, Lists, Rows, release_memory

Mask = NDArray[np.bool_]

VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Grouped:
    """`products` are in the order of their first rows. `problems` has a status, its rows, and a message for each."""

    products: pa.Table
    photos: pa.Table
    product_of_row: pa.Array
    problems: list[tuple[str, NDArray[np.intp], pa.Array | str]]


def _mask(column: pa.Array) -> Mask:
    return np.asarray(column.fill_null(False).to_numpy(zero_copy_only=False))


def _numbers(column: pa.Array) -> tuple[Integers, pa.Array]:
    """A number for each value in order of appearance, -1 for null, and the distinct values."""
    encoded = column.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def _firsts(groups: Integers, values: Integers) -> NDArray[np.intp]:
    """Where each pair first occurs, in rising order."""
    return np.sort(np.unique(groups.astype(np.int64) << 32 | values, return_index=True)[1])


def _as_lists(groups: Integers, values: pa.Array, count: int) -> pa.Array:
    """`groups` does not fall."""
    return pa.ListArray.from_arrays(np.searchsorted(groups, np.arange(count + 1)).astype(np.int32), values)


def _linked(rows: Rows, variants: pa.Array) -> tuple[pa.Array, Mask]:
    """Each row's parent's id, by WooCommerce's `parent` or Magento's `children`, and which rows' parent is absent."""
    named, skus, children = map(rows.pop, ("parent", "sku", "children"))
    by_id = pc.replace_substring_regex(named, "^id:", "")
    found = pc.coalesce(
        variants.take(pc.index_in(named, skus, skip_nulls=True)),
        variants.take(pc.index_in(by_id, variants, skip_nulls=True)),
    )
    listing = children.is_valid()
    pairs = [
        (child.strip(), parent)
        for parent, cell in zip(variants.filter(listing).to_pylist(), children.drop_null().to_pylist(), strict=True)
        for child in re.findall(r"(?:^|[,;|])\s*sku=([^,;|]+)", cell)
    ]
    listed, parents = (pa.array([pair[side] for pair in pairs], pa.string()) for side in (0, 1))
    parent = pc.coalesce(found, by_id, parents.take(pc.index_in(variants, listed)))
    return parent, _mask(pc.and_(named.is_valid(), found.is_null()))


class _Groups:
    """`order` lists the usable rows product by product, a parent before its variants."""

    def __init__(self, rows: Rows, may_repeat: Mask) -> None:
        variants = rows.pop("variant_id")
        parents, self.orphans = _linked(rows, variants)
        self.keys = pc.coalesce(rows.pop("product_id"), parents, variants)
        self.product, self.ids = _numbers(self.keys)
        self.variant, self.variant_ids = _numbers(variants)

        has_both = np.flatnonzero((self.product >= 0) & (self.variant >= 0))
        self.repeated = np.zeros(rows.count, dtype=bool)
        self.repeated[has_both] = ~may_repeat[has_both]
        self.repeated[has_both[_firsts(self.product[has_both], self.variant[has_both])]] = False
        is_child = _mask(parents.is_valid())
        # A parent's row describes the product, and is not itself for sale.
        self.variant = np.where(np.isin(self.product, self.product[is_child]) & ~is_child, -1, self.variant)
        usable = np.flatnonzero((self.product >= 0) & ~self.repeated)
        later = 2 * is_child + _mask(rows.pop("secondary").is_valid())
        self.order = usable[np.lexsort((later[usable], self.product[usable]))]
        self.place = np.full(rows.count, -1, np.int32)
        self.place[self.order] = np.arange(len(self.order))

    def first_rows(self, filled: Mask) -> pa.Array:
        """Each product's first row among these, or null."""
        rows, first = self.order[filled[self.order]][::-1], np.full(len(self.ids), -1)
        first[self.product[rows]] = rows
        return pa.array(first, mask=first < 0)

    def sorted_values(self, lists: Lists) -> tuple[pa.Array, Iterator[tuple[Integers, Integers, NDArray[np.int8]]]]:
        """The values, and for some whole products at a time: their rows, places and roles, in order and videos last.

        Within a product, equal values have one place.
        """
        rows, places, roles, values = lists.take_all()
        order = np.lexsort((self.place[rows], roles == VIDEO, self.product[rows]))
        order = order[self.place[rows[order]] >= 0]
        products = self.product[rows[order]]

        def parts() -> Iterator[tuple[Integers, Integers, NDArray[np.int8]]]:
            for some in np.split(order, np.searchsorted(products, products[VALUES_AT_ONCE::VALUES_AT_ONCE])):
                numbers, distinct = _numbers(values.take(places[some]))
                place_of = np.empty(len(distinct), np.int32)
                place_of[numbers] = places[some]
                yield rows[some], place_of[numbers], roles[some]

        return values, parts()


def _product_columns(rows: Rows, groups: _Groups, prices: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    yield "product_id", groups.ids
    for name in ("title", "description"):
        texts = rows.pop(name)
        texts = texts.take(groups.first_rows(_mask(texts.is_valid())))
        release_memory()
        yield name, texts.fill_null("") if texts.null_count else texts
    for name in ("categories", "tags"):
        values, parts = groups.sorted_values(rows.lists.pop(name))
        pairs = (np.stack([groups.product[of_rows], places]) for of_rows, places, _ in parts)
        owners, places = np.concatenate([each[:, _firsts(*each)] for each in pairs], axis=1)
        yield name, _as_lists(owners, pa.DictionaryArray.from_arrays(places, values), len(groups.ids))
    first = groups.first_rows(_mask(pc.struct_field(prices, "price").is_valid()))
    yield from ((name, pc.struct_field(prices, name).take(first)) for name in ("price", "currency"))
    sold = groups.order[groups.variant[groups.order] >= 0]
    sold = sold[_firsts(groups.product[sold], groups.variant[sold])]
    yield "variant_ids", _as_lists(groups.product[sold], groups.variant_ids.take(groups.variant[sold]), len(groups.ids))


def _photos(rows: Rows, groups: _Groups) -> pa.Table:
    """Each product's distinct photos, with the `row` that first names each and the variants that have it."""
    sources, parts = groups.sorted_values(rows.lists.pop("photos"))
    return pa.concat_tables(_some_photos(groups, sources, *part) for part in parts).combine_chunks()


def _some_photos(
    groups: _Groups, sources: pa.Array, of_rows: Integers, numbers: Integers, roles: NDArray[np.int8]
) -> pa.Table:
    pairs = groups.product[of_rows].astype(np.int64) << 32 | numbers
    _, firsts, pair = np.unique(pairs, return_index=True, return_inverse=True)
    photo = firsts.argsort().argsort().astype(np.int32)[pair]
    firsts.sort()
    owned = np.flatnonzero((roles != SHARED_PHOTO) & (groups.variant[of_rows] >= 0))
    owned = owned[photo[owned].argsort(kind="stable")]
    owned = owned[_firsts(photo[owned], groups.variant[of_rows[owned]])]
    # Still numbered: as text, every variant's id for each of its photos would outweigh all the rest.
    variants = pa.DictionaryArray.from_arrays(groups.variant[of_rows[owned]], groups.variant_ids)
    return pa.table(
        {
            "product_id": pa.DictionaryArray.from_arrays(groups.product[of_rows[firsts]], groups.ids),
            "source": pa.DictionaryArray.from_arrays(numbers[firsts], sources),
            "row": of_rows[firsts],
            "is_video": roles[firsts] == VIDEO,
            "variant_ids": _as_lists(photo[owned], variants, len(firsts)),
        }
    )


def group(rows: Rows, may_repeat: Mask) -> Grouped:
    groups = _Groups(rows, may_repeat)
    photos, prices = _photos(rows, groups), rows.pop("prices")
    release_memory()
    products = pa.table(dict(_product_columns(rows, groups, prices)))
    errors = pc.struct_field(prices, "error")
    bad_prices = np.flatnonzero(_mask(errors.is_valid()) & (groups.place >= 0))
    bare = np.bincount(groups.product[photos["row"].to_numpy()], minlength=len(products)) == 0
    problems: list[tuple[str, NDArray[np.intp], pa.Array | str]] = [
        ("missing_id", np.flatnonzero(groups.product < 0), "row skipped: it has no id"),
        ("duplicate_id", np.flatnonzero(groups.repeated), "row skipped: an earlier row has the same id"),
        (
            "missing_parent",
            np.flatnonzero(groups.orphans),
            "kept, under the parent that it names: the feed lacks that row",
        ),
        ("bad_price", bad_prices, errors.take(bad_prices)),
        ("no_photo", groups.first_rows(groups.place >= 0).to_numpy()[bare], "the product has no photo"),
    ]
    return Grouped(products, photos, groups.keys, problems)
