"""Locks that end with their process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

POLL_SECONDS = 0.1
# A lock that is held for a moment is not worth a notice.
QUIET_POLLS = 10


class Lock(Protocol):
    def try_to_take(self) -> bool: ...

    def check(self) -> None:
        """Raises if the lock has been lost."""

    def release(self) -> None: ...


class DiskLock:
    def __init__(self, file: Path) -> None:
        self._lock = FileLock(file)

    def try_to_take(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def check(self) -> None:
        """The kernel takes it from no living process."""

    def release(self) -> None:
        self._lock.release()


@contextmanager
def holding(lock: Lock, on_wait: Callable[[], None] | None) -> Iterator[Lock | None]:
    """Waits for the lock only with `on_wait`, and otherwise yields None if it is taken."""
    try:
        for polls in count():
            if (held := lock.try_to_take()) or not on_wait:
                break
            if polls == QUIET_POLLS:
                on_wait()
            time.sleep(POLL_SECONDS)
        yield lock if held else None
    finally:
        lock.release()
