"""The folders of a workspace, its photo store and its locks."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pyarrow as pa

from pipelines.errors import PinstripeError
from pipelines.links import is_stored, without_credentials
from pipelines.object_store import StoredPath
from pipelines.settings import DatabaseSettings
from pipelines.workspace.files import Place, fingerprint, write_atomically
from pipelines.workspace.locks import DiskLock, Lock, holding

FORMAT = 1
CATALOG = "catalog"
_MARKER = "workspace.json"
_OWN_NAMES = ("store", "published", "pinstripe.db")


def merchant_scope(merchant: str) -> str:
    """A folder name that is safe, and differs between any two merchants on any file system."""
    return f"merchant-{re.sub(r'[^a-z0-9]+', '-', merchant.lower())[:40]}-{fingerprint(merchant)[:8]}"


def needs_postgresql(root: Place) -> PinstripeError:
    return PinstripeError(f"a workspace in an object store needs PostgreSQL: set database.url for {root}")


def _root_at(location: str) -> Place:
    if not re.match(r"[a-z0-9]{2,}:/", location):
        return Path(location).expanduser().absolute()
    if not is_stored(location):
        raise PinstripeError(f"the workspace must be a folder or in an object store: {without_credentials(location)}")
    return StoredPath.of(location)


@dataclass(frozen=True)
class Workspace:
    """One in an object store keeps its locks in the `database`, or in the one that it remembers."""

    root: Place
    database: DatabaseSettings = field(default_factory=DatabaseSettings, compare=False)

    @classmethod
    def open(
        cls, location: str | os.PathLike[str], database: DatabaseSettings | None = None, *, create: bool = False
    ) -> Self:
        opened = cls(_root_at(os.fspath(location)), database or DatabaseSettings())
        try:
            opened._check(str(opened.root if isinstance(opened.root, StoredPath) else location), create)
        except pa.ArrowException as error:
            raise PinstripeError(f"cannot open the workspace: {without_credentials(str(error))}") from None
        return opened

    def _check(self, location: str, create: bool) -> None:
        root, marker = self.root, self.root / _MARKER
        if not marker.exists():
            if not create:
                raise PinstripeError(f"{location} is not a workspace: `pinstripe run` makes one")
            if isinstance(root, StoredPath) and not self.database.url:
                raise needs_postgresql(root)
            taken = [name for name in _OWN_NAMES if (root / name).exists()]
            # Looked for again, as a run beside this one may have just made the workspace.
            if taken and not marker.exists():
                raise PinstripeError(
                    f"{location} is not a workspace and already holds {taken[0]}: choose another folder"
                )
            write_atomically(marker, json.dumps({"format": FORMAT}).encode())
        if (found := json.loads(marker.read_bytes()).get("format")) != FORMAT:
            raise PinstripeError(f"{location} has workspace format {found}, and this Pinstripe reads format {FORMAT}")

    @property
    def store(self) -> Place:
        return self.root / "store"

    @property
    def published(self) -> Place:
        return self.root / "published" / "v1"

    @property
    def sqlite_file(self) -> Path:
        if isinstance(self.root, StoredPath):
            raise needs_postgresql(self.root)
        return self.root / "pinstripe.db"

    @property
    def database_pointer(self) -> Place:
        return self.store / "database.json"

    @property
    def photos(self) -> Place:
        return self.store / "photos"

    @property
    def caches(self) -> Place:
        return self.store / "cache"

    @property
    def spaces(self) -> Place:
        return self.store / "spaces"

    @property
    def runs(self) -> Place:
        return self.store / "runs"

    def current_release(self) -> Place | None:
        pointer = self.published / "CURRENT"
        return self.published / pointer.read_bytes().decode() if pointer.exists() else None

    def published_release(self) -> Place:
        if release := self.current_release():
            return release
        raise PinstripeError(f"nothing is published in {self.root} yet: `pinstripe run` does that")

    def make_current(self, release: Place) -> None:
        write_atomically(self.published / "CURRENT", release.name.encode())

    def photo(self, photo_hash: str) -> Place:
        return self.photos / photo_hash[:2] / photo_hash

    def add_photo(self, content: bytes) -> str:
        photo_hash = hashlib.sha256(content).hexdigest()
        if not self.photo(photo_hash).exists():
            write_atomically(self.photo(photo_hash), content)
        return photo_hash

    def cache(self, name: str) -> Place:
        return self.caches / name

    def space(self, space_id: str) -> Place:
        return self.spaces / f"{space_id}.safetensors"

    def lock_file(self, name: str) -> Place:
        return self.store / "locks" / name

    def lock(self, name: str, on_wait: Callable[[], None] | None = None) -> AbstractContextManager[Lock | None]:
        """Waits for it only with `on_wait`, and otherwise yields None if it is taken. It ends with its process."""
        if isinstance(file := self.lock_file(name), Path):
            return holding(DiskLock(file), on_wait)
        from pipelines.database.location import named_database
        from pipelines.database.locks import AdvisoryLock

        return holding(AdvisoryLock(named_database(self), str(file)), on_wait)
