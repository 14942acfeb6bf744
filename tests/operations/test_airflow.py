"""The shipped DAGs under the real scheduler and a real Ray head, as `make airflow` starts them."""

import json
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import httpx
import psutil
import pytest
from support import ROOT, all_tables, is_alive, strays_from_loopback, until

import pinstripe
from pipelines.stages.names import INGEST
from pipelines.workspace.layout import CATALOG, Workspace, merchant_scope

ODD_NAME = "-it's {{ 1 }} $(broken)"
SETTINGS = f"""
[merchants.demo]
feeds = ["workspace/demo-catalog/feed.csv"]
[merchants."{ODD_NAME}"]
feeds = ["absent.csv"]
"""


class Airflow:
    def __init__(self, url, password):
        self.api = httpx.Client(base_url=f"{url}/api/v2/dags/", trust_env=False, timeout=60)
        token = self.api.post(f"{url}/auth/token", json={"username": "admin", "password": password}).json()
        self.api.headers["Authorization"] = f"Bearer {token['access_token']}"

    def get(self, path, **params):
        return self.api.get(path, params=params).raise_for_status().json()

    def trigger(self, dag, **conf):
        started = self.api.post(f"{dag}/dagRuns", json={"logical_date": None, "conf": conf}).raise_for_status()
        return f"{dag}/dagRuns/{started.json()['dag_run_id']}"

    def run_of(self, merchant):
        runs = [
            each for each in self.get("pinstripe_merchant/dagRuns")["dag_runs"] if each["conf"]["merchant"] == merchant
        ]
        return runs and f"pinstripe_merchant/dagRuns/{runs[0]['dag_run_id']}"

    def ended(self, run):
        until(lambda: self.get(run)["state"] in ("success", "failed"), seconds=600, pause=2)
        return self.get(run)["state"]

    def tasks(self, run):
        found = self.get(f"{run}/taskInstances")["task_instances"]
        return {(each["task_id"], each["map_index"]): each for each in found}

    def log(self, run, task, attempt=1):
        response = self.api.get(f"{run}/taskInstances/{task}/logs/{attempt}")
        return json.dumps(response.json(), ensure_ascii=False)

    def result(self, run, task):
        return self.get(f"{run}/taskInstances/{task}/xcomEntries/return_value")["value"]


@pytest.fixture(scope="module")
def sandbox(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow")
    (folder / "pinstripe.toml").write_text(SETTINGS)
    # The models have done most of their work already, which leaves each stage one shard to compute.
    workspace = Workspace.open(folder / "workspace", create=True)
    shutil.copytree(demo.workspace / "store" / "cache", workspace.caches)
    for cache in workspace.caches.iterdir():
        min(cache.glob("*.parquet"), key=lambda shard: shard.stat().st_size).unlink()
    command = [sys.executable, "-m", "pipelines.scheduling.sandbox", "--folder", folder, "--port", "0"]
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(4))
            (url, ray_url), password = re.findall(r"http://\S+", said), re.search(r"password (\S+)\)", said)[1]
            token = json.loads((folder / "secrets.json").read_text())["ray"]

            def jobs(token=token):
                return httpx.get(f"{ray_url}/api/jobs/", headers={"Authorization": f"Bearer {token}"}, trust_env=False)

            yield SimpleNamespace(airflow=Airflow(url, password), jobs=jobs, workspace=workspace, process=process)
        finally:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)


def jobs_of(sandbox, *words):
    jobs = [job for job in sandbox.jobs().json() if job["type"] == "SUBMISSION"]
    return [job for job in jobs if all(word in job["entrypoint"] for word in words)]


def test_the_dags_give_the_tables_of_a_run_despite_a_bad_feed_and_a_killed_task(sandbox, demo):
    airflow = sandbox.airflow
    # The lock holds the job in its stage for as long as the test needs.
    with sandbox.workspace.lock(merchant_scope("demo")):
        run = airflow.trigger("pinstripe_ingest")
        good, bad = (until(partial(airflow.run_of, name)) for name in ("demo", ODD_NAME))
        until(lambda: "Waiting for another run of demo" in airflow.log(good, "parse"))
        psutil.Process(airflow.tasks(good)["parse", -1]["pid"]).kill()
        until(lambda: "Reconnecting to existing job" in airflow.log(good, "parse", 2))
    assert airflow.ended(run) == "failed"
    assert [job["status"] for job in jobs_of(sandbox, "parse", "=demo")] == ["SUCCEEDED"]

    tasks = airflow.tasks(run)
    assert [tasks[key]["state"] for key in (("ingest", 0), ("ingest", 1), ("publish", -1))] == [
        "success",
        "failed",
        "success",
    ]
    assert {name for name, _ in airflow.tasks(good)} == set(INGEST)
    assert "absent.csv: No such file" in airflow.log(bad, "parse")
    assert list(pinstripe.status(workspace=sandbox.workspace.root).failing) == [ODD_NAME]
    assert airflow.result(good, "parse")["made"] == {"products": 60}
    assert airflow.result(good, "describe")["computed"] > 0

    (triggered,) = until(lambda: airflow.get("pinstripe_discover/dagRuns")["dag_runs"])
    assert triggered["run_type"] == "asset_triggered"
    run = f"pinstripe_discover/dagRuns/{triggered['dag_run_id']}"
    assert airflow.ended(run) == "success"
    assert all_tables(sandbox.workspace.root) == all_tables(demo.workspace)
    published = airflow.result(run, "publish")
    assert (published["published"], published["discovery_due"]) == (str(sandbox.workspace.current_release()), False)


def test_discovery_by_hand_takes_parameters_and_a_stopped_task_stops_its_job(sandbox):
    airflow = sandbox.airflow
    with sandbox.workspace.lock(CATALOG):
        run = airflow.trigger("pinstripe_discover", categories=["Clothing > Dress"])
        until(lambda: "Waiting for another run's discovery" in airflow.log(run, "join"))
        airflow.api.patch(run, json={"state": "failed"}).raise_for_status()
        until(lambda: jobs_of(sandbox, "'--category=Clothing > Dress' --force")[0]["status"] == "STOPPED")


def test_training_waits_for_corrections(sandbox):
    run = sandbox.airflow.trigger("pinstripe_train")
    assert sandbox.airflow.ended(run) == "success"
    assert sandbox.airflow.result(run, "retrain") == {"report": None, "skipped": "there are no new corrections"}


def test_all_stays_on_loopback_behind_a_token_and_ctrl_c_stops_it(sandbox):
    started = sandbox.process.children(recursive=True)
    assert strays_from_loopback(started) == []
    assert sandbox.jobs("wrong").status_code in (401, 403)
    sandbox.process.send_signal(signal.SIGINT)
    assert sandbox.process.wait(60) == 0
    assert [each for each in started if is_alive(each)] == []
