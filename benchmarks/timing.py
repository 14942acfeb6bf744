"""Repeated timings, and the table's rows."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(repeats: int, *works: Callable[[], object]) -> list[list[float]]:
    """Each one's times, after a turn to warm up. They alternate, so that a slow minute hits all alike."""
    turns = [[seconds_of(work) for work in works] for _ in range(1 + repeats)]
    return [list(times) for times in zip(*turns[1:], strict=True)]


def command(*arguments: object) -> None:
    program = Path(sys.executable).with_name("pinstripe")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def spread(values: Sequence[float], unit: str = "s") -> str:
    def shown(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    ends = f" ({shown(min(values))} to {shown(max(values))})" if len(values) > 1 else ""
    return f"{shown(statistics.median(values))} {unit}{ends}"


@dataclass(frozen=True)
class Row:
    """A `goal` is how many times as fast as the `peer`, or without one the most that `ours` may be."""

    what: str
    ours: Sequence[float]
    goal: float
    peer: str = ""
    theirs: Sequence[float] = ()
    unit: str = "s"

    HEADING = "| What | Pinstripe | Against | Theirs | Ratio | Goal |\n|---|---|---|---|---|---|"

    def __str__(self) -> str:
        ours, against = statistics.median(self.ours), ["", "", ""]
        met, goal = ours < self.goal, f"under {self.goal:g} {self.unit}"
        if self.theirs:
            ratio = statistics.median(self.theirs) / ours
            against = [self.peer, spread(self.theirs, self.unit), f"{ratio:.3g}×"]
            met, goal = ratio >= self.goal, f"{self.goal:g}×"
        return (
            f"| {' | '.join([self.what, spread(self.ours, self.unit), *against, goal + ('' if met else ', missed')])} |"
        )
