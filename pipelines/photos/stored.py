"""Feeds and photos in an object store."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from pipelines.errors import PhotoError
from pipelines.links import without_credentials
from pipelines.object_store import StoredPath
from pipelines.photos.decode import MAX_BYTES, too_many_bytes


@contextmanager
def _reasons() -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = "not_found" if isinstance(error, FileNotFoundError) else "unreachable"
        raise PhotoError(reason, without_credentials(str(error))) from None


@contextmanager
def opened(address: str) -> Iterator[Any]:
    with _reasons(), StoredPath.of(address).open("rb") as stream:
        yield stream


def locate(source: str, base: str) -> str:
    """The key that a feed means, which may not leave the folder of `base`."""
    folder = urlsplit(base).path.rpartition("/")[0] + "/"
    key = posixpath.normpath(posixpath.join(folder, source.replace("\\", "/")))
    if not key.startswith(folder):
        raise PhotoError("outside_photo_folder", "the path leaves the feed's folder: set parse.photo_base")
    return key


def read(base: str, key: str) -> bytes:
    with _reasons(), StoredPath(StoredPath.of(base).bucket, key).open("rb") as file:
        if file.size() > MAX_BYTES:
            raise too_many_bytes()
        return bytes(file.read())
