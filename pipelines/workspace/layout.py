"""The folders of a workspace, its photo store and its locks."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from pipelines.errors import PinstripeError
from pipelines.workspace.files import fingerprint, write_atomically

FORMAT = 1
CATALOG = "catalog"
_MARKER = "workspace.json"
_OWN_NAMES = ("store", "published", "pinstripe.db")


def merchant_scope(merchant: str) -> str:
    """A folder name that is safe, and differs between any two merchants on any file system."""
    return f"merchant-{re.sub(r'[^a-z0-9]+', '-', merchant.lower())[:40]}-{fingerprint(merchant)[:8]}"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, location: str | os.PathLike[str], *, create: bool = False) -> Self:
        if re.match(r"[a-z0-9]{2,}:/", os.fspath(location)):
            raise PinstripeError(f"the workspace must be a folder, not a link: {location}")
        root = Path(location).expanduser().absolute()
        marker = root / _MARKER
        if not marker.exists():
            if not create:
                raise PinstripeError(f"{location} is not a workspace: `pinstripe run` makes one")
            taken = [name for name in _OWN_NAMES if (root / name).exists()]
            # Looked for again, as a run beside this one may have just made the workspace.
            if taken and not marker.exists():
                raise PinstripeError(
                    f"{location} is not a workspace and already holds {taken[0]}: choose another folder"
                )
            write_atomically(marker, json.dumps({"format": FORMAT}).encode())
        if (found := json.loads(marker.read_bytes()).get("format")) != FORMAT:
            raise PinstripeError(f"{location} has workspace format {found}, and this Pinstripe reads format {FORMAT}")
        return cls(root)

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def published(self) -> Path:
        return self.root / "published" / "v1"

    @property
    def sqlite_file(self) -> Path:
        return self.root / "pinstripe.db"

    @property
    def database_pointer(self) -> Path:
        return self.store / "database.json"

    def current_release(self) -> Path | None:
        pointer = self.published / "CURRENT"
        return self.published / pointer.read_text() if pointer.exists() else None

    def published_release(self) -> Path:
        if release := self.current_release():
            return release
        raise PinstripeError(f"nothing is published in {self.root} yet: `pinstripe run` does that")

    def make_current(self, release: Path) -> None:
        write_atomically(self.published / "CURRENT", release.name.encode())

    def photo(self, photo_hash: str) -> Path:
        return self.store / "photos" / photo_hash[:2] / photo_hash

    def add_photo(self, content: bytes) -> str:
        photo_hash = hashlib.sha256(content).hexdigest()
        if not self.photo(photo_hash).exists():
            write_atomically(self.photo(photo_hash), content)
        return photo_hash

    def cache(self, name: str) -> Path:
        return self.store / "cache" / name

    def space(self, space_id: str) -> Path:
        return self.store / "spaces" / f"{space_id}.safetensors"

    def lock_file(self, name: str) -> Path:
        return self.store / "locks" / name

    @contextmanager
    def lock(self, name: str, on_wait: Callable[[], None] | None = None) -> Iterator[bool]:
        """Yields whether the lock is held. Waits for it only with `on_wait`. It ends with its process."""
        lock = FileLock(self.lock_file(name))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if on_wait:
                on_wait()
                lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()
