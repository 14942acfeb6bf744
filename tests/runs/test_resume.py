import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from support import all_tables, is_alive

import pinstripe
from pipelines.stages.chain import CHAIN

NAMES = [stage.name for stage in CHAIN]


def test_a_run_killed_in_every_stage_ends_like_one_that_was_not(demo, tmp_path):
    feed, workspace = demo.catalog / "feed.csv", tmp_path / "workspace"
    started = set()
    for stage, *file in [*([name] for name in NAMES), ["publish", "CURRENT"]]:
        run = psutil.Popen([sys.executable, Path(__file__).with_name("killed_run.py"), feed, workspace, stage, *file])
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                started |= set(run.children(recursive=True))
            time.sleep(0.2)
        assert run.returncode == -signal.SIGKILL

        status = pinstripe.status(workspace=workspace)
        assert (status.runs[0].status, status.published) == ("interrupted", None)
        assert [report.stage for report in status.runs[0].stages] == NAMES[: NAMES.index(stage)]
        if stage == "select":
            detect = status.runs[0].stage("detect")
            assert 0 < detect.computed < detect.taken["photos"]

    pinstripe.run(feed, workspace=workspace, merchant="demo")
    assert all_tables(workspace) == all_tables(demo.workspace)
    releases = (Path(pinstripe.status(workspace=each).published).name for each in (workspace, demo.workspace))
    assert len(set(releases)) == 1

    # Two of a killed Ray's agents spend a minute trying to report its death.
    deadline = time.monotonic() + 120
    while alive := [process for process in started if is_alive(process)]:
        assert time.monotonic() < deadline, alive
        time.sleep(1)
