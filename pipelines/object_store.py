"""Paths in an object store, with as much of `pathlib`'s manner as a workspace needs."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pipelines.links import without_credentials


@lru_cache(maxsize=16)
def _bucket(address: str) -> tuple[Any, str]:
    # The client would otherwise ask a cloud's metadata service who it is. Set this to false to use an instance's role.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from pyarrow.fs import FileSystem

    found: tuple[Any, str] = FileSystem.from_uri(address)
    return found


@dataclass(frozen=True, order=True)
class StoredPath:
    """`bucket` is an address with no path, and may hold options and secrets. `key` is empty or starts with a slash."""

    bucket: str = field(repr=False)
    key: str

    @classmethod
    def of(cls, address: str) -> Self:
        parts = urlsplit(address)
        return cls(parts._replace(path="").geturl(), parts.path.rstrip("/"))

    def __str__(self) -> str:
        return urlsplit(without_credentials(self.bucket))._replace(path=self.key, query="").geturl()

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=f"{self.key}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def parent(self) -> Self:
        return replace(self, key=self.key.rpartition("/")[0])

    @property
    def _system(self) -> Any:
        return _bucket(self.bucket)[0]

    @property
    def _path(self) -> str:
        return _bucket(self.bucket)[1] + self.key

    def exists(self) -> bool:
        return bool(self._system.get_file_info(self._path).type)

    def is_dir(self) -> bool:
        return bool(self._system.get_file_info(self._path).type.name == "Directory")

    def mkdir(self, parents: bool = True, exist_ok: bool = True) -> None:
        self._system.create_dir(self._path)

    def listing(self, recursive: bool = False) -> Iterator[tuple[Self, Any]]:
        """What the folder holds, each with pyarrow's `FileInfo`."""
        from pyarrow.fs import FileSelector

        for info in self._system.get_file_info(FileSelector(self._path, allow_not_found=True, recursive=recursive)):
            yield self / info.path[len(self._path) + 1 :], info

    def glob(self, pattern: str) -> Iterator[Self]:
        """One level deep."""
        return (child for child, _ in self.listing() if fnmatchcase(child.name, pattern))

    def open(self, mode: Literal["rb"]) -> Any:
        return self._system.open_input_file(self._path)

    def read_bytes(self) -> bytes:
        while True:
            with self.open("rb") as file:
                content: bytes = file.read()
            # The size and the content take a request each, and the object may be replaced between them.
            if self._system.get_file_info(self._path).size == len(content):
                return content

    def upload(self, file: Path) -> None:
        """The object appears whole or not at all."""
        from pyarrow.fs import copy_files

        copy_files(str(file), self._path, destination_filesystem=self._system, use_threads=False)

    def download(self, file: Path) -> None:
        from pyarrow.fs import copy_files

        copy_files(self._path, str(file), source_filesystem=self._system, chunk_size=1 << 24, use_threads=False)

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(self._path)

    def remove_tree(self) -> None:
        self._system.delete_dir(self._path)
