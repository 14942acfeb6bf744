"""From a batch's columns to Pinstripe's fields. Python sees only distinct values, and cells that need it."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.feeds.formats import Field, Format
from pipelines.feeds.readers.base import BETWEEN, Batch
from pipelines.feeds.values import NEEDS_CLEANING, clean_text, parse_price, split_categories, split_photos, split_tags

PRICE = pa.struct({"price": pa.float64(), "currency": pa.string(), "error": pa.string()})
_TEXTS = pa.list_(pa.string())


def by_value(column: pa.Array, convert: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    encoded = column.dictionary_encode()
    return pa.array(list(map(convert, encoded.dictionary.to_pylist())), kind).take(encoded.indices)


def _changed_where(column: pa.Array, mask: pa.Array, convert: Callable[[str], str]) -> pa.Array:
    mask = mask.fill_null(False)
    return (
        pc.replace_with_mask(column, mask, by_value(column.filter(mask), convert, pa.string()))
        if mask.true_count
        else column
    )


def _or_null(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(column, ""), None, column)


@lru_cache(maxsize=100_000)
def _price(cell: str) -> tuple[float | None, str | None, str | None]:
    try:
        return *parse_price(*cell.split(BETWEEN)), None
    except ValueError as error:
        return None, None, f"price left empty: {error}"


class Fields:
    """Empty cells are null."""

    def __init__(self, batch: Batch, form: Format) -> None:
        self._batch, self._format = batch, form
        self._nothing = pa.nulls(len(batch.lines), pa.string())

    def _columns(self, field: Field) -> list[pa.Array]:
        places = self._format.places(field, self._batch.headings)
        return [_or_null(pc.utf8_trim_whitespace(self._batch.columns[place])) for place in places]

    def first(self, field: Field) -> pa.Array:
        if not (columns := self._columns(field)):
            return self._nothing
        found = pc.coalesce(*columns) if len(columns) > 1 else columns[0]
        if not self._batch.repeats:
            return found
        return _changed_where(found, pc.match_substring(found, BETWEEN), lambda cell: cell.partition(BETWEEN)[0])

    def text(self, field: Field) -> pa.Array:
        column = self.first(field)
        return _changed_where(column, pc.match_substring_regex(column, NEEDS_CLEANING), clean_text)

    def prices(self) -> pa.Array:
        return by_value(
            pc.binary_join_element_wise(self.first("price"), self.first("currency").fill_null(""), BETWEEN),
            _price,
            PRICE,
        )

    def labels(self, field: Field) -> Iterator[pa.Array]:
        """Lists of categories or tags, for each of the field's columns."""
        form = self._format
        split = partial(split_categories, levels=form.level_separator) if field == "categories" else split_tags

        def labels_of(cell: str) -> list[str]:
            return [each for value in cell.split(BETWEEN) for each in split(clean_text(value), form.list_separator)]

        return (by_value(column, labels_of, _TEXTS) for column in self._columns(field))

    def photos(self, field: Field) -> Iterator[pa.Array]:
        """Lists of links or paths, for each of the field's columns."""
        columns = self._columns(field)
        if field == "spare_photo" and columns:
            main = self.first("photo" if "photo" in self._format.columns else "photos")
            columns = [pc.if_else(main.is_null(), self.first(field), None)]
        for column in columns:
            column = _changed_where(
                column, pc.match_substring(column, "&amp;"), lambda cell: cell.replace("&amp;", "&")
            )
            if field in ("photos", "videos"):
                column = self._with_links_apart(column)
            yield pc.split_pattern(column, BETWEEN)

    def _with_links_apart(self, column: pa.Array) -> pa.Array:
        def apart(cell: str) -> str:
            values = cell.split(BETWEEN)
            return BETWEEN.join(each for value in values for each in split_photos(value, self._format.list_separator))

        # Most cells hold only links with a comma between.
        for start in (",http", ", http"):
            column = pc.replace_substring(column, start, f"{BETWEEN}http")
        return _changed_where(column, pc.match_substring_regex(column, r"[,;|\s\[]"), apart)
