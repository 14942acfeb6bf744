import json
import os
import subprocess
import sys

import kubernetes_validate
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
from ray.autoscaler._private.util import validate_config
from services import find_program
from support import ROOT

import pinstripe


def node_types(config):
    """Each one's CPUs, GPUs and fewest nodes."""
    types = config["available_node_types"].values()
    return [
        (each["resources"]["CPU"] > 0, each["resources"].get("GPU", 0), each.get("min_workers", 0)) for each in types
    ]


def test_the_launchers_file_fits_rays_schema():
    config = yaml.safe_load((ROOT / "ray_cluster.yaml").read_text())
    validate_config(config)
    assert node_types(config) == [(False, 0, 0), (True, 1, 0)]


def test_the_kuberay_manifest_fits_rays_autoscaler_and_the_schema_of_pods():
    cluster = yaml.safe_load((ROOT / "infra" / "kuberay.yaml").read_text())
    assert node_types(_derive_autoscaling_config_from_ray_cr(cluster)) == [(False, 0, 0), (True, 1, 0)]
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    for group in (cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}} | group["template"]
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)


def test_compose_needs_every_secret_and_publishes_on_loopback_only():
    def config(secrets):
        command = [find_program("docker-compose"), "--file", ROOT / "infra" / "compose.yaml", "--env-file", os.devnull]
        return subprocess.run([*command, "config", "--format", "json"], env=secrets, capture_output=True, text=True)

    names = "RAY_AUTH_TOKEN PINSTRIPE_DB_PASSWORD AIRFLOW_DB_PASSWORD AIRFLOW_SECRET_KEY AIRFLOW_JWT_SECRET"
    secrets = dict.fromkeys(names.split(), "secret")
    for name in secrets:
        assert name in config(secrets | {name: ""}).stderr
    services = json.loads(config(secrets).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert json.loads(services["airflow"]["environment"]["AIRFLOW_CONN_PINSTRIPE_RAY"])["password"] == "secret"
    assert pinstripe.merchants(config=ROOT / "infra" / "config" / "pinstripe.toml") == ["acme"]


def test_parsing_the_dags_imports_nothing_heavy(tmp_path):
    script = "import runpy, sys; [runpy.run_path(file) for file in sys.argv[1:]]; print(*sys.modules)"
    command = [sys.executable, "-c", script, *ROOT.glob("dags/*.py")]
    done = subprocess.run(command, env=os.environ | {"AIRFLOW_HOME": tmp_path}, capture_output=True, text=True)
    modules = set(done.stdout.split())
    assert "pipelines.scheduling.operators" in modules, done.stderr
    assert not modules & {"torch", "ray", "pyarrow", "transformers"}
