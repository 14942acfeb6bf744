"""Results by key, so that no photo goes through the same model twice."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.workspace.files import atomic, fingerprint


@dataclass(frozen=True)
class Cache:
    """A folder of Parquet shards with a `key` column. Each shard is whole, so a killed stage keeps its progress."""

    folder: Path

    def add(self, keys: Sequence[str], columns: Mapping[str, Any]) -> None:
        with atomic(self.folder / f"{time.time_ns()}-{fingerprint(keys)}.parquet") as partial:
            pq.write_table(pa.table({"key": keys, **columns}), partial, use_dictionary=False, write_statistics=False)

    def missing(self, keys: Collection[str]) -> list[str]:
        found = {key for shard in self.shards(keys, []) for key in shard["key"].to_pylist()}
        return sorted(set(keys) - found)

    def shards(self, keys: Collection[str], columns: Sequence[str]) -> Iterator[pa.Table]:
        """The newest row of each of these keys, a shard at a time."""
        wanted = set(keys)
        for path in sorted(self.folder.glob("*.parquet"), reverse=True):
            with pq.ParquetFile(path) as file:
                held = file.read(["key"], use_threads=False)["key"].to_pylist()
                if rows := [row for row, key in enumerate(held) if key in wanted]:
                    wanted.difference_update(held)
                    yield file.read(["key", *columns], use_threads=False).take(rows)

    def read(self, keys: Sequence[str], columns: Sequence[str]) -> pa.Table:
        """A row for each key, in the order given. There must be at least one key, and none missing."""
        found = pa.concat_tables(self.shards(keys, columns)).combine_chunks()
        row_of = {key: row for row, key in enumerate(found["key"].to_pylist())}
        return found.take([row_of[key] for key in keys])
