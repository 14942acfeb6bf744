"""`join` and `propose` at the paper's size, with the memory of every process that they start."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

import pinstripe
from benchmarks.enlarge import enlarge
from benchmarks.timing import Row
from pipelines.workspace.layout import CATALOG

PATCHES = 1_150_000


def _resident(root: psutil.Process) -> int:
    """Pages that processes share count once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total


def large_workspace(scratch: Path) -> Path:
    if not (large := scratch / "large").exists():
        run = pinstripe.status(workspace=scratch / "packshots").runs[-1]
        share = run.stage("parse").made["products"] / run.stage("describe").made["patches"]
        enlarge(scratch / "packshots", large, round(1.001 * PATCHES * share))
    return large


def join_and_propose(data: Path, scratch: Path, repeats: int) -> Iterator[Row]:
    large, seconds, peaks = large_workspace(scratch), [], []
    for _ in range(repeats):
        shutil.rmtree(large / "store" / "stages" / CATALOG, ignore_errors=True)
        command = [str(Path(sys.executable).with_name("pinstripe")), "stage", "propose", "--workspace", str(large)]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak = max(peak, _resident(psutil.Process(run.pid)))
                time.sleep(0.5)
        if run.returncode:
            sys.exit(pinstripe.status(workspace=large).runs[0].error)
        seconds.append(time.perf_counter() - started)
        peaks.append(peak / 1e9)
    patches = pinstripe.status(workspace=large).runs[0].stage("join").taken["patches"]
    yield Row(f"`join` and `propose`, {patches:,} patches", seconds, 600)
    yield Row("The same, peak memory", peaks, 8, unit="GB")
