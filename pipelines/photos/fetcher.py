"""Bringing photos into the workspace, each only once."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import chain, zip_longest
from urllib.parse import urljoin

from pipelines.batches import batches
from pipelines.errors import PhotoError
from pipelines.links import is_link, is_stored
from pipelines.photos import local, stored
from pipelines.photos.decode import decode
from pipelines.photos.remote import Downloader, Version
from pipelines.settings import FetchSettings
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import fingerprint
from pipelines.workspace.layout import Workspace

PHOTOS_PER_SHARD = 256
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Fetched:
    """One photo, or a video's frames. It `is_new` if this run read it, and `unchanged` if a server said so."""

    photo_hashes: Sequence[str] = ()
    status: str = "ok"
    error: str | None = None
    is_new: bool = False
    frames_asked: int | None = None
    version: Version | None = None
    unchanged: bool = False


@dataclass(frozen=True)
class _Origin:
    """It has a `link` to download, or can `read` itself."""

    key: str
    read: Callable[[], bytes] = bytes
    link: str = ""
    stale_before: float = 0


def _hosts_in_turn(origins: Sequence[_Origin]) -> list[_Origin]:
    """So that the threads do not all wait for one host."""
    by_host = defaultdict(list)
    for origin in origins:
        by_host[re.split("[/?#]", origin.link.partition("//")[2])[0]].append(origin)
    return [origin for origin in chain.from_iterable(zip_longest(*by_host.values())) if origin]


class Fetcher:
    """The cache remembers which photo a link or a version of a file gave. Failures are tried again."""

    def __init__(self, workspace: Workspace, cache: Cache, settings: FetchSettings) -> None:
        self._workspace = workspace
        self._cache = cache
        self._settings = settings
        self._downloader = Downloader(settings)
        self._now = time.time()

    def fetch(self, references: Sequence[tuple[str, str]], advance: Callable[[int], None]) -> list[Fetched]:
        """A result for each (source, feed's folder)."""
        origins = [self._origin(*reference) for reference in references]
        distinct = {origin.key: origin for origin in origins if isinstance(origin, _Origin)}
        known = self._known(list(distinct))
        usable = {
            key: each for key, each in known.items() if each[1].frames_asked in (None, self._settings.video_frames)
        }
        results = {key: fetched for key, (when, fetched) in usable.items() if when >= distinct[key].stale_before}
        wanted = _hosts_in_turn([origin for key, origin in distinct.items() if key not in results])
        advance(len(references) - len(wanted))

        with self._downloader, ExitStack() as ending:
            pool = ThreadPoolExecutor(self._settings.threads)
            ending.callback(pool.shutdown, cancel_futures=True)
            arriving = pool.map(
                self._bring, wanted, (usable[each.key][1] if each.key in usable else None for each in wanted)
            )
            for some in batches(wanted, PHOTOS_PER_SHARD):
                for origin, result in zip(some, arriving, strict=False):
                    # A server that is down during a refresh does not take its photos out of the catalog.
                    kept = origin.key in known and result.status in ("unreachable", "http_error")
                    results[origin.key] = known[origin.key][1] if kept else result
                    advance(1)
                self._remember({origin.key: results[origin.key] for origin in some})
        return [results[origin.key] if isinstance(origin, _Origin) else origin for origin in origins]

    def _origin(self, source: str, folder: str) -> _Origin | Fetched:
        stale_before = self._now - self._settings.refresh_days * SECONDS_PER_DAY
        try:
            if is_stored(folder) and not is_link(source):
                key = stored.locate(source, folder)
                name = fingerprint(folder.split("/")[2], key)
                return _Origin(name, partial(stored.read, folder, key), stale_before=stale_before)
            if is_link(source) or is_link(folder):
                link = source if is_link(source) else urljoin(folder, source)
                return _Origin(fingerprint(link), link=link, stale_before=stale_before)
            path = local.locate(source, folder, self._settings.photo_folders)
            return _Origin(fingerprint(str(path), local.signature(path)), partial(local.read, path))
        except PhotoError as error:
            return Fetched((), error.reason, error.detail)

    def _bring(self, origin: _Origin, last: Fetched | None) -> Fetched:
        try:
            body, version = BytesIO(), None
            if origin.link and not (version := self._downloader.get(origin.link, body, last.version if last else None)):
                assert last
                return replace(last, unchanged=True)
            photos, frames_asked = self._photos_in(body.getvalue() if origin.link else origin.read())
        except PhotoError as error:
            return Fetched((), error.reason, error.detail)
        hashes = list(dict.fromkeys(map(self._workspace.add_photo, photos)))
        return Fetched(hashes, is_new=True, frames_asked=frames_asked, version=version)

    def _photos_in(self, content: bytes) -> tuple[list[bytes], int | None]:
        try:
            decode(content)
        except PhotoError as error:
            if error.reason != "not_a_photo":
                raise
            # FFmpeg is slow to import, and most feeds have no video.
            from pipelines.photos.video import sample_frames

            return sample_frames(content, self._settings.video_frames), self._settings.video_frames
        return [content], None

    def _known(self, keys: Sequence[str]) -> dict[str, tuple[float, Fetched]]:
        """When each key was last fetched, and what it gave, if the store still has that."""
        known = {}
        for shard in self._cache.shards(
            keys, ["fetched", "photo_hash", "later_frames", "frames_asked", "etag", "modified"]
        ):
            for row in shard.to_pylist():
                hashes = [row["photo_hash"], *row.get("later_frames", [])]
                if all(self._workspace.photo(each).exists() for each in hashes):
                    version = Version(row.get("etag"), row.get("modified"))
                    known[row["key"]] = (
                        row["fetched"],
                        Fetched(hashes, frames_asked=row.get("frames_asked"), version=version),
                    )
        return known

    def _remember(self, results: dict[str, Fetched]) -> None:
        if new := {key: result for key, result in results.items() if result.is_new or result.unchanged}:
            columns = {
                "photo_hash": [result.photo_hashes[0] for result in new.values()],
                "later_frames": [result.photo_hashes[1:] for result in new.values()],
                "frames_asked": [result.frames_asked for result in new.values()],
                "etag": [result.version and result.version.etag for result in new.values()],
                "modified": [result.version and result.version.modified for result in new.values()],
                "fetched": [self._now] * len(new),
            }
            self._cache.add(list(new), columns)
