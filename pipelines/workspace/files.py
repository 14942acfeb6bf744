"""Files on a disk or in an object store, which appear whole or not at all, and names made from content."""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from platformdirs import user_cache_path

from pipelines.batches import batches
from pipelines.object_store import StoredPath

Place = Path | StoredPath
T = TypeVar("T")

REQUESTS_AT_ONCE = 16
COPY_KEPT_SECONDS = 6 * 3600


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def content_digest(file: Place) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as opened:
        while block := opened.read(1 << 23):
            digest.update(block)
    return digest.hexdigest()[:24]


@contextmanager
def atomic(path: Place) -> Iterator[Path]:
    """A hidden local path to write to, which becomes `path` if the block ends well."""
    if isinstance(path, StoredPath):
        with TemporaryDirectory(prefix="pinstripe-") as scratch:
            yield (partial := Path(scratch, "partial"))
            path.upload(partial)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Place, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_parquet(table: pa.Table, path: Place, **options: object) -> None:
    with atomic(path) as partial:
        pq.write_table(table, partial, **options)


@contextmanager
def parquet_writer(path: Place, schema: pa.Schema, **options: object) -> Iterator[pq.ParquetWriter]:
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        yield writer


def open_parquet(path: Place) -> pq.ParquetFile:
    return pq.ParquetFile(path if isinstance(path, Path) else path.open("rb"))


def on_disk(file: Place) -> Path:
    """For libraries that map or open files themselves. A node keeps its copy, so the file must never change."""
    if isinstance(file, Path):
        return file
    folder = user_cache_path("pinstripe") / "copies"
    copy = folder / fingerprint(file.bucket, file.key)
    try:
        os.utime(copy)
    except FileNotFoundError:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for old in files_under(folder):
            if old.modified < time.time() - COPY_KEPT_SECONDS:
                old.path.unlink(missing_ok=True)
        with atomic(copy) as partial:
            file.download(partial)
    return copy


def children(folder: Place, pattern: str = "*") -> list[Place]:
    """In order of name. A folder that is not there has none."""
    return sorted(list[Place](folder.glob(pattern)), key=lambda child: child.name)


def each_of(places: Sequence[Place], read: Callable[[Place], T]) -> Iterator[T]:
    """In order. An object store answers slowly, but many requests at once."""
    if not places or isinstance(places[0], Path):
        yield from map(read, places)
        return
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        for some in batches(places, REQUESTS_AT_ONCE):
            yield from pool.map(read, some)


class File(NamedTuple):
    path: Place
    size: int
    modified: float


def files_under(folder: Place) -> Iterator[File]:
    if isinstance(folder, StoredPath):
        listing = folder.listing(recursive=True)
        yield from (File(path, info.size, info.mtime.timestamp()) for path, info in listing if info.is_file)
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                stat = (path := Path(parent, name)).stat()
                yield File(path, stat.st_size, stat.st_mtime)


def remove_folder(folder: Place) -> None:
    """As far as it can be: what stays is tried again by a later run."""
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        with suppress(OSError):
            folder.remove_tree()
