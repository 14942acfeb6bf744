import os
import time
from pathlib import Path

import psutil
import pytest
import ray
from support import cli, read_feed, rows, strays_from_loopback, write_feed

from pipelines.cluster.planning import Plan, plan_workers
from pipelines.cluster.start import connected
from pipelines.settings import Resources

GB = 10**9


HEAD, GPU_NODE = {"memory": GB}, {"CPU": 8, "GPU": 2, "memory": 60 * GB}


@pytest.mark.parametrize(
    ("nodes", "wanted", "plan"),
    [
        ([{"CPU": 1, "memory": GB}], {}, Plan(1, 3, 1, 0, 4)),
        ([{"CPU": 2, "memory": 16 * GB}], {}, Plan(2, 6, 1, 0, 4)),
        ([{"CPU": 2, "memory": 16 * GB}], {"workers": 1}, Plan(1, 1, 2, 0, 4)),
        ([{"CPU": 16, "memory": 10 * GB}], {}, Plan(4, 12, 4, 0, 4)),
        ([{"CPU": 7, "memory": 10 * GB}], {}, Plan(4, 4, 1, 0, 4)),
        ([HEAD], {}, Plan(0, 0, 1, 0, 4)),
        ([HEAD, GPU_NODE], {}, Plan(2, 6, 1, 1, 32)),
        ([HEAD, GPU_NODE], {"gpus": 0.25, "batch_size": 8, "workers": 10}, Plan(8, 10, 1, 0.25, 8)),
        ([HEAD, GPU_NODE], {"gpus": 0, "cpus": 4}, Plan(2, 6, 4, 0, 4)),
    ],
)
def test_workers_fit_the_cluster(nodes, wanted, plan):
    assert plan_workers(nodes, Resources(**wanted), may_grow=True) == plan


def test_only_much_work_asks_for_more_nodes():
    assert [Plan(2, 6, 1, 1, 32).workers_for(pieces) for pieces in (1, 100, 150, 5000)] == [1, 2, 3, 6]


def test_the_private_ray_stays_on_loopback_and_reports_nothing():
    before = dict(os.environ)
    with connected(None, verbose=False):
        assert ray.get(ray.remote(lambda: os.getpid()).remote()) != os.getpid()
        logs = Path(ray._private.worker._global_node.get_logs_dir_path())
        deadline = time.monotonic() + 60
        while not any("Usage reporting is disabled" in log.read_text() for log in logs.glob("dashboard*.log")):
            assert time.monotonic() < deadline
            time.sleep(0.2)

        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert strays_from_loopback(processes) == []
        # With this file in its home, Ray does not ask a cloud's metadata service where it is.
        (head,) = [each for each in processes if any(part.endswith("dashboard.py") for part in each.cmdline())]
        assert (Path(head.environ()["HOME"]) / "ray_bootstrap_config.yaml").read_text() == "{}"
    assert os.environ["HOME"] == before["HOME"]
    assert not ray.is_initialized()


def test_a_run_can_use_a_ray_that_is_already_running(demo, tmp_path):
    product = read_feed(demo.catalog / "feed.csv")[0]
    (tmp_path / "a.jpg").write_bytes((demo.catalog / product["image_link"]).read_bytes())
    write_feed(tmp_path / "feed.csv", [product | {"image_link": "a.jpg"}])
    with connected(None, verbose=False):
        address = ray.get_runtime_context().gcs_address
        environment = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        cli("run", "feed.csv", "--until", "detect", "--address", address, cwd=tmp_path, env=environment)
        assert len(ray._private.state.actors()) == 1
    assert rows("boxes", tmp_path / "workspace")
