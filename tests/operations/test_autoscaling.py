"""Ray's own autoscaler, whose fake provider starts real nodes on this machine."""

import json
import os

from namespaces import NETWORK, namespace
from ray.autoscaler._private.fake_multi_node import node_provider
from support import cli, until

import pinstripe
from pipelines.cluster.start import private_environment
from pipelines.scheduling.servers import Servers

CLUSTER = {
    "cluster_name": "fake",
    "max_workers": 1,
    "provider": {
        "type": "external",
        "module": f"{node_provider.__name__}.FakeMultiNodeProvider",
        "head_node_id": node_provider.FAKE_HEAD_NODE_ID,
        **dict.fromkeys(("use_node_id_as_ip", "disable_node_updaters", "launch_multiple"), True),
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 1, "GPU": 1, "object_store_memory": 10**8}, "node_config": {}, "max_workers": 1},
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{
        f"{name}_commands": [] for name in ("setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    },
}
FAKING = {
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",
    **dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), node_provider.FAKE_HEAD_NODE_ID),
}


def test_a_cluster_with_no_worker_starts_a_gpu_node_and_uses_its_gpu(demo_copy, tmp_path):
    (config := tmp_path / "cluster.json").write_text(json.dumps(CLUSTER))
    environment = os.environ | private_environment() | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    (settings := tmp_path / "settings.toml").write_text("[join]\nneighbours = 8")

    def join():
        with Servers(tmp_path) as servers:
            head = f"ray start --head --block --num-cpus=0 --include-dashboard=false --autoscaling-config={config}"
            servers.start("head", [*head.split(), "--object-store-memory=100000000"], environment | FAKING)
            until(lambda: servers.check() or "--block" in (tmp_path / "head.log").read_text())
            options = ["--workspace", demo_copy, "--config", settings, "--address=127.0.0.1:6379"]
            return cli("stage", "join", *options, env=environment).stderr

    with namespace(NETWORK) as inside:
        assert "Waiting for Ray to start a node" in inside(join)
    resources = pinstripe.status(workspace=demo_copy).runs[0].stage("join").resources
    assert (resources["workers"], resources["gpus"]) == (1, 1)
