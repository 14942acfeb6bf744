import ipaddress
import os
import time
from pathlib import Path

import psutil
import pytest
import ray
from support import cli, read_feed, rows, write_feed

from pipelines.cluster.engine import Plan, plan_workers
from pipelines.cluster.start import connected

GB = 10**9


@pytest.mark.parametrize(
    ("nodes", "most", "plan"),
    [
        ([{"CPU": 1, "memory": GB}], None, Plan(1, 1, 0)),
        ([{"CPU": 2, "memory": 16 * GB}], None, Plan(2, 1, 0)),
        ([{"CPU": 2, "memory": 16 * GB}], 1, Plan(1, 2, 0)),
        ([{"CPU": 16, "memory": 10 * GB}], None, Plan(4, 4, 0)),
        ([{"memory": GB}, {"CPU": 8, "GPU": 2, "memory": 60 * GB}], None, Plan(2, 1, 1)),
    ],
)
def test_workers_fit_the_cluster(nodes, most, plan):
    assert plan_workers(nodes, most) == plan


def is_loopback(address):
    parsed = ipaddress.ip_address(address.ip)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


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
        sockets = [each for process in processes[1:] for each in process.net_connections()]
        sockets += [each for each in processes[0].net_connections() if each.status == "LISTEN"]
        assert any(each.status == "LISTEN" for each in sockets)
        assert [each for each in sockets if not all(is_loopback(end) for end in (each.laddr, each.raddr) if end)] == []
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
