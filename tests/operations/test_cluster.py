"""Three Ray nodes, SeaweedFS and PostgreSQL, in a network that has only loopback."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import psutil
import psycopg
import pyarrow.parquet as pq
import pytest
from namespaces import NETWORK, namespace
from services import find_program, running_postgresql
from support import COMMAND, all_tables, cli, rows, until

from pipelines.cluster.start import private_environment
from pipelines.scheduling.servers import Servers
from pipelines.tables import TABLES

WORKSPACE, RAY, TOKEN = "s3://bucket/workspace", "127.0.0.1:6379", "a" * 64
S3 = {
    "AWS_ACCESS_KEY_ID": "pinstripe",
    "AWS_SECRET_ACCESS_KEY": "s3-secret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
SMALL = ["--object-store-memory=100000000", "--node-ip-address=127.0.0.1", "--dashboard-agent-listen-port=0"]


def get(url, **params):
    """None while the server is not up."""
    with suppress(httpx.HTTPError):
        headers = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json"}
        return httpx.get(url, params=params, headers=headers, trust_env=False).raise_for_status().json()


def ray_list(kind):
    found = get(f"http://127.0.0.1:8265/api/v0/{kind}", detail="true")
    return found["data"]["result"]["result"] if found else []


def stored(folder):
    listing = get(f"http://127.0.0.1:8888/buckets/bucket/workspace/{folder}/") or {}
    return [entry["FullPath"].rpartition("/")[2] for entry in listing.get("Entries") or []]


def shards(stage):
    return [name for each in stored("store/cache") if each.startswith(stage) for name in stored(f"store/cache/{each}")]


@pytest.fixture(scope="module")
def cluster(demo, tmp_path_factory):
    folder, weed = tmp_path_factory.mktemp("cluster"), find_program("weed")
    environment = os.environ | private_environment() | S3 | {"RAY_AUTH_TOKEN": TOKEN}
    environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1", "XDG_CACHE_HOME": str(folder / "driver")}

    def start(stack):
        database, servers = stack.enter_context(running_postgresql()), stack.enter_context(Servers(folder))
        options = "-s3 -ip=127.0.0.1 -master.volumeSizeLimitMB=64 -volume.max=20 -master.telemetry=false"
        servers.start("weed", [weed, "server", f"-dir={folder}", *options.split()], S3)
        servers.start("head", ["ray", "start", "--head", "--block", "--num-cpus=1", *SMALL], environment)
        until(lambda: ray_list("nodes"))
        workers = []
        for ports in (20_000, 21_000):
            options = (
                f"--address={RAY} --num-cpus=1 --num-gpus=1 --min-worker-port={ports} --max-worker-port={ports + 999}"
            )
            own = environment | {"XDG_CACHE_HOME": str(folder / f"cache-{ports}")}
            workers.append(servers.start(f"worker-{ports}", ["ray", "start", "--block", *options.split(), *SMALL], own))
            # Two that start at once on one machine choose the same name for a socket.
            until(lambda: servers.check() or len(ray_list("nodes")) > len(workers))
        until(lambda: get("http://127.0.0.1:8888/"), seconds=60)
        subprocess.run([weed, "shell"], input=b"s3.bucket.create -name bucket", check=True, capture_output=True)
        # A GPU's batches are larger, which may change a float's last digit.
        batches = "".join(f"[ray.stages.{stage}]\nbatch_size = 4\n" for stage in ("detect", "select", "describe"))
        (folder / "settings.toml").write_text(f'[database]\nurl = "{database.url}"\n{batches}')
        return database, workers

    common = ["--workspace", WORKSPACE, "--config", folder / "settings.toml"]

    def command(*arguments):
        return cli(*arguments, *common, env=environment).stdout

    def start_run(*arguments):
        run = [COMMAND, *(arguments or ["run", demo.catalog / "feed.csv", "--merchant=demo"]), f"--address={RAY}"]
        return subprocess.Popen(
            [*run, *common], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    with namespace(NETWORK) as inside:
        stack = ExitStack()
        try:
            database, workers = inside(start, stack)
            yield SimpleNamespace(**locals())
        finally:
            inside(stack.close)


def working_actors():
    return [actor for actor in ray_list("actors") if actor["state"] == "ALIVE" and actor["class_name"] == "Worker"]


def status(cluster):
    return json.loads(cluster.command("status", "--json"))


def survive_kills(cluster):
    run = cluster.start_run()
    until(lambda: shards("detect"))
    os.kill(working_actors()[0]["pid"], signal.SIGKILL)
    until(lambda: shards("describe"))
    for process in [node := psutil.Process(cluster.workers[0].pid), *node.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: any(name.startswith("join") for name in stored("store/stages/catalog")) or run.poll() is not None)
    run.kill()
    assert run.communicate()[1].count("A Ray worker died") >= 2
    found = status(cluster)
    assert (found["runs"][0]["status"], found["published"]) == ("interrupted", None)

    first, second = cluster.start_run(), cluster.start_run()
    said = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode, said.count("Waiting for another run of demo")) == (0, 0, 1), said
    for table in TABLES:
        cluster.command("export", table, "--output", cluster.folder / f"{table}.parquet")
    return status(cluster), ray_list("actors"), ray_list("nodes")


def test_a_cluster_gives_a_laptops_tables_though_an_actor_a_node_and_the_driver_are_killed(cluster, demo):
    found, actors, nodes = cluster.inside(survive_kills, cluster)
    exported = {table: pq.read_table(cluster.folder / f"{table}.parquet").to_pylist() for table in TABLES}
    assert exported == all_tables(demo.workspace)
    assert found["published"] == f"{WORKSPACE}/published/v1/{(demo.workspace / 'published/v1/CURRENT').read_text()}"

    resources = {
        each["stage"]: each["resources"] for run in found["runs"] for each in run["stages"] if each["resources"]
    }
    assert {resources[stage]["gpus"] for stage in ("detect", "select", "describe", "join", "propose")} == {1}
    with_gpus = {node["node_id"] for node in nodes if node["resources_total"].get("GPU")}
    assert {actor["node_id"] for actor in actors if actor["node_id"]} == with_gpus


def stop_the_database_while_publishing(cluster):
    def counts():
        with psycopg.connect(cluster.database.url) as reader:
            return [reader.execute(f"SELECT count(*) FROM pinstripe.{name}").fetchone()[0] for name in tables]

    tables, before = ("products", "boxes"), status(cluster)["published"]
    counted, other = counts(), ["run", cluster.demo.catalog / "feed.csv", "--merchant=other"]
    # The publisher has replaced every other table by the time that it waits for this one.
    blocker = psycopg.connect(cluster.database.url)
    blocker.execute("LOCK pinstripe.rules IN SHARE MODE")
    run = cluster.start_run(*other)
    until(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone() or run.poll() is not None)
    assert counts() == counted
    cluster.database.stop()
    assert run.communicate()[1].splitlines()[-1].startswith("Error: the database postgresql://shop@127.0.0.1")
    cluster.database.start()
    assert (counts(), status(cluster)["published"]) == (counted, before)

    retry = cluster.start_run("stage", "publish")
    assert (retry.communicate()[1], retry.returncode) == ("", 0)
    assert status(cluster)["published"] != before
    assert "Removed" in cluster.command("prune", "--keep-days=0")
    return counts(), json.loads(cluster.command("recommend", "D001", "--merchant=demo", "--count=500", "--json"))


def test_a_database_that_stops_during_publish_leaves_the_last_release_whole(cluster, demo):
    counts, recommended = cluster.inside(stop_the_database_while_publishing, cluster)
    assert counts == [2 * len(rows(table, demo.workspace)) for table in ("products", "boxes")]
    assert {each["source"] for each in recommended} == {"rules", "similar"}
