"""From a path, a link or an object's address to a local, unpacked file."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from urllib.parse import urlsplit

from pipelines.errors import PhotoError, PinstripeError
from pipelines.feeds import limits
from pipelines.links import is_stored, is_web, without_credentials
from pipelines.photos import stored
from pipelines.settings import FetchSettings

_WORKBOOK = "xl/workbook.xml"


@dataclass(frozen=True)
class Source:
    """`name` is safe to show, and relative photo paths start from `base`."""

    path: Path
    name: str
    base: str
    packing: str = ""


def shown_as(feed: str) -> str:
    """A feed's link is itself a secret as often as not, so only its host and its last part are shown."""
    if not is_web(feed) and not is_stored(feed):
        return feed
    parts = urlsplit(without_credentials(feed))
    folder = "/…" if is_web(feed) and parts.path.count("/") > 1 else parts.path.rpartition("/")[0]
    return f"{parts.scheme}://{parts.netloc}{folder}/{parts.path.rpartition('/')[2]}"


@contextmanager
def opened(feed: str, settings: FetchSettings) -> Iterator[Source]:
    name = shown_as(feed)
    with TemporaryDirectory(prefix="pinstripe-") as scratch:
        try:
            if is_web(feed) or is_stored(feed):
                path, base = Path(scratch, "fetched"), feed
                _fetch(feed, name, path, settings)
            else:
                path = Path(feed)
                base = os.path.abspath(path if path.is_dir() else path.parent)
            unpacked, packing = (path, "") if path.is_dir() else _unpack(path, name, Path(scratch, "unpacked"))
        except PhotoError as error:
            raise PinstripeError(f"cannot get {name}: {error.detail}") from None
        except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile, RuntimeError) as error:
            raise PinstripeError(f"{name} is an archive that is cut off or cannot be opened: {error}") from None
        except OSError as error:
            raise PinstripeError(f"cannot read {name}: {error.strerror or error}") from None
        yield Source(unpacked, name, base, packing)


def _fetch(feed: str, name: str, path: Path, settings: FetchSettings) -> None:
    if is_stored(feed):
        with stored.opened(feed) as stream:
            _copy(stream, path, name, limits.FILE_BYTES)
        return
    from pipelines.photos.remote import Downloader

    # The user chose this host. Where it redirects to is checked as any link is.
    allowed = settings.model_copy(update={"allow_hosts": [*settings.allow_hosts, urlsplit(feed).hostname or ""]})
    with path.open("wb") as file, Downloader(allowed, most_bytes=limits.FILE_BYTES) as downloader:
        downloader.get(feed, file)


def _copy(stream: Any, target: Path, name: str, most: int) -> None:
    with target.open("wb") as file:
        for piece in iter(partial(stream.read, 1 << 22), b""):
            if file.tell() + len(piece) > most:
                raise limits.exceeded(name, "bytes unpacked", most)
            file.write(piece)


def _unpack(path: Path, name: str, target: Path) -> tuple[Path, str]:
    most = limits.most_unpacked(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(4)
        file.seek(0)
        if start.startswith(b"\x1f\x8b"):
            _copy(gzip.GzipFile(fileobj=file), target, name, most)
            packing = "gzip"
        elif start == b"PK\3\4" and (member := _only_member(zipfile.ZipFile(file), name, most)):
            _copy(member, target, name, most)
            packing = "zip"
        else:
            return path, ""
    if zipfile.is_zipfile(target) and _only_member(zipfile.ZipFile(target), name, most):
        raise PinstripeError(f"{name} is an archive inside an archive: unpack it once")
    return target, packing


def _only_member(archive: zipfile.ZipFile, name: str, most: int) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too."""
    if sum(each.file_size for each in archive.infolist()) > most:
        raise limits.exceeded(name, "bytes unpacked", most)
    if _WORKBOOK in archive.namelist():
        return None
    files = [each for each in archive.namelist() if not each.endswith("/") and not Path(each).name.startswith(".")]
    if len(files) != 1:
        raise PinstripeError(f"{name} holds {len(files)} files, such as {files[:3]}: unpack it, and name the feeds")
    return archive.open(files[0])
