"""Photos that a feed names by path."""

import os
from collections.abc import Sequence
from pathlib import Path
from stat import S_ISREG

from pipelines.errors import PhotoError
from pipelines.photos.decode import MAX_BYTES, too_many_bytes


def locate(source: str, feed_folder: str, other_folders: Sequence[str]) -> Path:
    """The file that a feed means. A feed is untrusted, so it may not point out of the folders given for it."""
    try:
        path = Path(os.path.realpath(os.path.join(feed_folder, source.replace("\\", "/"))))
    except ValueError as error:
        raise _unreadable(error) from None
    if not any(path.is_relative_to(os.path.realpath(folder)) for folder in (feed_folder, *other_folders)):
        raise PhotoError(
            "outside_photo_folder", "the path leaves the feed's folder: add its folder to fetch.photo_folders"
        )
    return path


def signature(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does, and costs no read."""
    try:
        stat = path.stat()
    except (OSError, ValueError) as error:
        raise _unreadable(error) from None
    if not S_ISREG(stat.st_mode):
        raise PhotoError("not_a_photo", "the path is not a file")
    if stat.st_size > MAX_BYTES:
        raise too_many_bytes()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> PhotoError:
    reason = "not_found" if isinstance(error, FileNotFoundError) else "unreadable"
    return PhotoError(reason, getattr(error, "strerror", None) or str(error))
