"""Results by key, so that no photo goes through the same model twice."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.workspace.files import Place, each_of, fingerprint, open_parquet, write_parquet

# Beyond this many shards that the index does not list, it is written anew.
MOST_UNLISTED = 128
_INDEX = pa.schema({"key": pa.string(), "shard": pa.string()})


def _keys_in(shard: Place) -> pa.Table:
    keys = open_parquet(shard).read(["key"], use_threads=False)["key"]
    return pa.table([keys, pa.repeat(shard.name, len(keys))], schema=_INDEX)


def read_shard(shard: Place, keys: Collection[str], columns: Sequence[str]) -> pa.Table:
    table = open_parquet(shard).read(["key", *columns], use_threads=False)
    return table.filter(pc.is_in(table["key"], pa.array(keys, pa.string())))


def write_shard(table: pa.Table, shard: Place) -> None:
    write_parquet(table, shard, use_dictionary=False, write_statistics=False)


@dataclass(frozen=True)
class Cache:
    """A folder of Parquet shards with a `key` column. Each shard is whole, so a killed stage keeps its progress."""

    folder: Place

    def add(self, keys: Sequence[str], columns: Mapping[str, Any]) -> None:
        write_shard(pa.table({"key": keys, **columns}), self.folder / f"{time.time_ns()}-{fingerprint(keys)}.parquet")

    def index(self) -> pa.Table:
        """Which shard holds which key. The stored index only saves opening them: the listing has the last word."""
        files = {file.name: file for file in self.folder.glob("*")}
        stored, listed = sorted(name for name in files if name.endswith(".index")), _INDEX.empty_table()
        if stored:
            # Another reader may have just replaced it.
            with suppress(OSError):
                listed = open_parquet(files[stored[-1]]).read()
            listed = listed.filter(pc.is_in(listed["shard"], pa.array(files)))
        known = set(listed["shard"].unique().to_pylist())
        unlisted = [file for name, file in files.items() if name.endswith(".parquet") and name not in known]
        index = pa.concat_tables([listed, *each_of(unlisted, _keys_in)]).combine_chunks()
        if len(unlisted) > MOST_UNLISTED:
            # A reader need not be allowed to write.
            with suppress(OSError):
                write_parquet(index, self.folder / f"{time.time_ns()}.index")
                for name in stored:
                    files[name].unlink(missing_ok=True)
        return index

    def locate(self, keys: Iterable[str]) -> dict[str, Place]:
        """The shard with the newest row of each of these keys that is here."""
        index = self.index()
        found = index.filter(pc.is_in(index["key"], pa.array(list(keys), pa.string()))).sort_by("shard")
        shards = {name: self.folder / name for name in found["shard"].unique().to_pylist()}
        return {key: shards[name] for key, name in zip(*found.to_pydict().values(), strict=True)}

    def missing(self, keys: Collection[str]) -> list[str]:
        """In the order given."""
        found = self.locate(keys)
        return [key for key in dict.fromkeys(keys) if key not in found]

    def shards(self, keys: Collection[str], columns: Sequence[str]) -> Iterator[pa.Table]:
        """The newest row of each of these keys, a shard at a time."""
        held = defaultdict(list)
        for key, shard in self.locate(keys).items():
            held[shard].append(key)
        return each_of(list(held), lambda shard: read_shard(shard, held[shard], columns))

    def read(self, keys: Sequence[str], columns: Sequence[str]) -> pa.Table:
        """A row for each key, in the order given. There must be at least one key, and none missing."""
        found = pa.concat_tables(self.shards(keys, columns)).combine_chunks()
        return found.take(pc.index_in(pa.array(keys), found["key"]))
