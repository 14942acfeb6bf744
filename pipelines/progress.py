"""Progress bars and notices, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

LOG_SECONDS = 30


@dataclass(frozen=True)
class Tick:
    """A worker has done `steps` more of the `total` of one phase of its task."""

    phase: str
    steps: int
    total: int


class Display:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def bar(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields the function that moves the bar on."""
        columns = ("{task.description:<18}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(
            *columns, TimeRemainingColumn(), console=self._console, refresh_per_second=2, speed_estimate_period=120
        ) as progress:
            task = progress.add_task(label, total=total)
            report_at = time.monotonic() + LOG_SECONDS

            def advance(steps: int) -> None:
                nonlocal report_at
                progress.advance(task, steps)
                # A log shows the bar only when it is full.
                if not self._console.is_terminal and time.monotonic() > report_at:
                    report_at = time.monotonic() + LOG_SECONDS
                    self.say(f"{label}: {progress.tasks[0].completed:,.0f} of {total:,}")

            yield advance
