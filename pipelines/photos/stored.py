"""Feeds and photos in an object store."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from pipelines.errors import PhotoError
from pipelines.links import without_credentials
from pipelines.photos.decode import MAX_BYTES, too_many_bytes


@lru_cache(maxsize=16)
def _bucket(address: str) -> tuple[Any, str]:
    # The client would otherwise ask a cloud's metadata service who it is. Set this to false to use an instance's role.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from pyarrow.fs import FileSystem

    found: tuple[Any, str] = FileSystem.from_uri(address)
    return found


def _split(address: str) -> tuple[Any, str]:
    parts = urlsplit(address)
    system, root = _bucket(parts._replace(path="").geturl())
    return system, root + parts.path


@contextmanager
def _reasons() -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = "not_found" if isinstance(error, FileNotFoundError) else "unreachable"
        raise PhotoError(reason, without_credentials(str(error))) from None


@contextmanager
def opened(address: str) -> Iterator[Any]:
    with _reasons():
        system, key = _split(address)
        with system.open_input_stream(key, compression=None) as stream:
            yield stream


def locate(source: str, base: str) -> str:
    """The key that a feed means, which may not leave the folder of `base`."""
    folder = urlsplit(base).path.rpartition("/")[0] + "/"
    key = posixpath.normpath(posixpath.join(folder, source.replace("\\", "/")))
    if not key.startswith(folder):
        raise PhotoError("outside_photo_folder", "the path leaves the feed's folder: set parse.photo_base")
    return key


def read(base: str, key: str) -> bytes:
    with _reasons():
        system, root = _bucket(urlsplit(base)._replace(path="").geturl())
        with system.open_input_file(root + key) as file:
            if file.size() > MAX_BYTES:
                raise too_many_bytes()
            return bytes(file.read())
