"""The similar-products index: hnswlib's graph, and which product each of its labels is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import hnswlib
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipelines.product_finder import Product, key_of
from pipelines.workspace.files import Place, atomic, on_disk, open_parquet, write_parquet

_GRAPH, _ENTRIES = "graph.bin", "entries.parquet"
_SEARCH_WIDTH = 100


@dataclass(frozen=True)
class Entry:
    """`version` changes when the product's vector would."""

    label: int
    version: str


class SimilarProducts:
    def __init__(self, graph: hnswlib.Index, entries: dict[Product, Entry]) -> None:
        self._graph, self.entries = graph, entries
        self._product_of = {entry.label: product for product, entry in entries.items()}

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        graph = hnswlib.Index("cosine", dimensions)
        graph.init_index(1, ef_construction=_SEARCH_WIDTH, allow_replace_deleted=True)
        return cls(graph, {})

    @classmethod
    def load(cls, folder: Place) -> Self | None:
        if not (folder / _ENTRIES).exists():
            return None
        table = open_parquet(folder / _ENTRIES).read()
        graph = hnswlib.Index("cosine", int(table.schema.metadata[b"dimensions"]))
        graph.load_index(str(on_disk(folder / _GRAPH)), allow_replace_deleted=True)
        graph.set_ef(_SEARCH_WIDTH)
        rows = table.to_pylist()
        return cls(graph, {key_of(row): Entry(row["label"], row["version"]) for row in rows})

    def save(self, folder: Place) -> None:
        rows = [{"merchant": key[0], "product_id": key[1], **asdict(entry)} for key, entry in self.entries.items()]
        write_parquet(pa.Table.from_pylist(rows, metadata={"dimensions": str(self._graph.dim)}), folder / _ENTRIES)
        with atomic(folder / _GRAPH) as partial:
            self._graph.save_index(str(partial))
            # hnswlib does not check its writes.
            if partial.stat().st_size != self._graph.index_file_size():
                raise OSError(f"cannot write {folder / _GRAPH}: is the disk full?")

    def remove(self, products: Sequence[Product]) -> None:
        for product in products:
            label = self.entries.pop(product).label
            self._graph.mark_deleted(label)
            del self._product_of[label]

    def add(self, versions: Mapping[Product, str], vectors: NDArray[np.float32]) -> None:
        """New products take the places of removed ones. One thread, so that the same input gives the same graph."""
        first = max(self._graph.get_ids_list(), default=-1) + 1
        labels = range(first, first + len(versions))
        self._graph.resize_index(max(self._graph.element_count, len(self.entries) + len(versions)))
        self._graph.add_items(vectors, labels, num_threads=1, replace_deleted=True)
        for label, (product, version) in zip(labels, versions.items(), strict=True):
            self.entries[product], self._product_of[label] = Entry(label, version), product

    def nearest(self, products: Sequence[Product], count: int) -> list[tuple[Product, float]]:
        """Up to `count` products, with their cosine similarity to the mean of those given, which may be among them."""
        labels = [self.entries[product].label for product in products if product in self.entries]
        count = min(count, len(self.entries)) if labels else 0
        while count:
            try:
                (found,), (distances,) = self._graph.knn_query(self._graph.get_items(labels).mean(0), count)
                return [
                    (self._product_of[label], 1 - float(each)) for label, each in zip(found, distances, strict=True)
                ]
            except RuntimeError:
                # Many equal vectors can cut part of the graph off, and hnswlib gives all that is asked or nothing.
                count //= 2
        return []
