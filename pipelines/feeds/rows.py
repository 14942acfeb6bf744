"""One feed's rows, read into compact columns."""

import pickle
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipelines.errors import PinstripeError
from pipelines.feeds.columns import Fields
from pipelines.feeds.formats import PHOTO_FIELDS, Field, Format
from pipelines.feeds.readers.base import Batch

Integers = NDArray[np.int32]

_KEYS: tuple[Field, ...] = ("variant_id", "product_id", "parent", "sku", "children", "secondary")
_LABELS: tuple[Field, ...] = ("categories", "tags")
OWN_PHOTO, SHARED_PHOTO, VIDEO = range(3)


def release_memory() -> None:
    """Arrow's allocator would hold on to what was freed, and double the peak."""
    pa.default_memory_pool().release_unused()


@dataclass
class Lists:
    """Values that rows list, each with its row and a `role`. A batch holds each distinct value once."""

    rows: list[Integers] = field(default_factory=list)
    values: list[pa.DictionaryArray] = field(default_factory=list)
    roles: list[NDArray[np.int8]] = field(default_factory=list)

    def add(self, lists: pa.Array, first_row: int, role: int = 0, blank: str = "") -> None:
        values, rows = pc.list_flatten(lists), pc.list_parent_indices(lists)
        filled = pc.invert(pc.is_in(values, pa.array(["", blank])))
        self.rows.append(rows.filter(filled).to_numpy().astype(np.int32) + first_row)
        self.values.append(values.filter(filled).dictionary_encode())
        self.roles.append(np.full(len(self.rows[-1]), role, np.int8))

    def take_all(self) -> tuple[Integers, Integers, NDArray[np.int8], pa.Array]:
        """Each value's row, its place in the values, and its role; and the values. The batches' memory is given up."""
        if not self.rows:
            self.add(pa.array([], pa.list_(pa.string())), 0)
        starts = accumulate((len(each.dictionary) for each in self.values), initial=0)
        places = np.concatenate(
            [each.indices.to_numpy() + start for each, start in zip(self.values, starts, strict=False)]
        )
        found = (
            np.concatenate(self.rows),
            places,
            np.concatenate(self.roles),
            pa.concat_arrays([each.dictionary for each in self.values]),
        )
        self.rows, self.values, self.roles = [], [], []
        release_memory()
        return found


class Rows:
    """All of a merchant's feeds, numbered from 0 in the order read. Columns wait in the `scratch` file."""

    def __init__(self, scratch: BinaryIO) -> None:
        self.count = 0
        self._scratch = scratch
        self._starts: dict[str, list[int]] = defaultdict(list)
        self.lists: dict[str, Lists] = {name: Lists() for name in (*_LABELS, "photos")}

    def add(self, batch: Batch, form: Format) -> None:
        fields = Fields(batch, form)
        columns = {name: fields.first(name) for name in _KEYS} | {"line": pa.array(batch.lines, pa.int32())}
        columns["variant_id"] = pc.coalesce(columns["variant_id"], columns["sku"])
        if (
            "parent" in form.columns
            and not form.places("parent", batch.headings)
            and "variation" in fields.first("kind").to_pylist()
        ):
            raise PinstripeError(
                "the feed has variations but no known column for their parent: set parse.columns.parent"
            )
        for name in ("title", "description"):
            columns[name] = _without_repeats(fields.text(name), columns["product_id"])
        columns["prices"] = fields.prices()
        for name, column in columns.items():
            self._starts[name].append(self._scratch.tell())
            pickle.dump(column, self._scratch, protocol=5)
        for name in _LABELS:
            for lists in fields.labels(name):
                self.lists[name].add(lists, self.count)
        roles: dict[Field, int] = dict.fromkeys(PHOTO_FIELDS, SHARED_PHOTO if form.shared_photos else OWN_PHOTO)
        roles |= {"variant_photo": OWN_PHOTO, "videos": VIDEO}
        for name, role in roles.items():
            for lists in fields.photos(name):
                self.lists["photos"].add(lists, self.count, role, form.no_photo)
        self.count += len(batch.lines)

    def pop(self, name: str) -> pa.Array:
        parts = []
        for start in self._starts.pop(name):
            self._scratch.seek(start)
            parts.append(pickle.load(self._scratch))
        return pa.concat_arrays(parts)


def _without_repeats(texts: pa.Array, products: pa.Array) -> pa.Array:
    """Variants repeat their product's text, which would be most of the memory."""
    if products.null_count == len(products) or len(texts) < 2:
        return texts
    same = pc.and_(*(pc.equal(each[1:], each[:-1]) for each in (products, texts))).fill_null(False)
    return pc.if_else(pa.concat_arrays([pa.array([False]), same]), None, texts)
