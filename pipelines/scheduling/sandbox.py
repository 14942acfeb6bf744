"""Airflow and a Ray head on loopback, with the demo merchant: `python -m pipelines.scheduling.sandbox`."""

import json
import os
import secrets
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import httpx
import typer

from pipelines.cluster.start import OBJECT_STORE_BYTES, private_environment
from pipelines.demo.catalog import MERCHANT, prepare_demo
from pipelines.errors import PinstripeError
from pipelines.scheduling.hook import CONNECTION
from pipelines.scheduling.servers import PROGRAMS, Servers

LOOPBACK = "127.0.0.1"
STARTING_SECONDS = 240
DEMO_FEED = "workspace/demo-catalog/feed.csv"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, wanted)) as free:
            return int(free.getsockname()[1])
    except OSError as error:
        raise PinstripeError(f"cannot listen on port {wanted}: {os.strerror(error.errno or 0)}") from error


def _kept_secrets(folder: Path) -> dict[str, str]:
    if not (file := folder / "secrets.json").exists():
        file.write_text(json.dumps({name: secrets.token_hex(32) for name in ("ray", "jwt", "session")}))
        (folder / "passwords.json").write_text(json.dumps({"admin": secrets.token_urlsafe(12)}))
    kept: dict[str, str] = json.loads(file.read_text())
    return kept


def _airflow_environment(folder: Path, dags: Path, port: int, ray_port: int) -> dict[str, str]:
    kept, extra = (
        _kept_secrets(folder),
        {"workspace": str(folder / "workspace"), "config": str(folder / "pinstripe.toml")},
    )
    connection = {"conn_type": "http", "host": LOOPBACK, "port": ray_port, "password": kept["ray"], "extra": extra}
    settings = {
        "CORE__DAGS_FOLDER": dags,
        "CORE__LOAD_EXAMPLES": False,
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
        "CORE__PARALLELISM": 10,
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": folder / "passwords.json",
        "CORE__DEFAULT_TASK_RETRY_DELAY": 3,
        "API__HOST": LOOPBACK,
        "API__PORT": port,
        "API__BASE_URL": f"http://{LOOPBACK}:{port}",
        "API__SECRET_KEY": kept["session"],
        "API_AUTH__JWT_SECRET": kept["jwt"],
    }
    return {f"AIRFLOW__{name}": str(value) for name, value in settings.items()} | {
        "AIRFLOW_HOME": str(folder / "airflow"),
        f"AIRFLOW_CONN_{CONNECTION.upper()}": json.dumps(connection),
        "NO_PROXY": LOOPBACK,
        # Nothing runs by the clock: the DAGs wait to be triggered.
        "PINSTRIPE_INGEST_SCHEDULE": "",
        "PINSTRIPE_TRAIN_SCHEDULE": "",
    }


def _is_ready(port: int, password: str, dags: int, ray_port: int) -> bool:
    with suppress(httpx.HTTPError), httpx.Client(base_url=f"http://{LOOPBACK}:{port}", trust_env=False) as client:
        client.get(f"http://{LOOPBACK}:{ray_port}/api/gcs_healthz").raise_for_status()
        token = client.post("/auth/token", json={"username": "admin", "password": password}).raise_for_status().json()
        known = client.get("/api/v2/dags", headers={"Authorization": f"Bearer {token['access_token']}"})
        return bool(known.raise_for_status().json()["total_entries"] >= dags)
    return False


def _serve(folder: Path, dags: Path, port: int) -> None:
    port, ray_port = _free_port(port), _free_port()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "logs").mkdir(exist_ok=True)
    # Only the first time: the user may since have added merchants, beside which the demo would not be drawn.
    if not (folder / DEMO_FEED).exists():
        prepare_demo(str(folder / "workspace"))
    if not (config := folder / "pinstripe.toml").exists():
        config.write_text(f'[merchants.{MERCHANT}]\nfeeds = ["{DEMO_FEED}"]\n')
    path = {"PATH": os.pathsep.join([str(PROGRAMS), os.environ["PATH"]])}
    airflow = _airflow_environment(folder, dags, port, ray_port) | path
    ray = private_environment() | path | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _kept_secrets(folder)["ray"]}
    password = json.loads((folder / "passwords.json").read_text())["admin"]
    head = {
        "node-ip-address": LOOPBACK,
        "port": _free_port(),
        "dashboard-host": LOOPBACK,
        "dashboard-port": ray_port,
        "dashboard-agent-listen-port": _free_port(),
        "ray-client-server-port": _free_port(),
        "object-store-memory": OBJECT_STORE_BYTES,
    }
    with Servers(folder / "logs") as servers:
        print("Starting Ray and Airflow", flush=True)
        servers.start("ray", ["ray", "start", "--head", "--block", *(f"--{key}={head[key]}" for key in head)], ray)
        servers.run("migrate", ["airflow", "db", "migrate"], airflow)
        for command in (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"]):
            servers.start(command[0], ["airflow", *command], airflow)
        deadline = time.monotonic() + STARTING_SECONDS
        while not _is_ready(port, password, len(list(dags.glob("pinstripe_*.py"))), ray_port):
            servers.check()
            if time.monotonic() > deadline:
                raise PinstripeError(f"Airflow or Ray did not come up: see {folder / 'logs'}")
            time.sleep(1)
        print(f"Airflow: http://{LOOPBACK}:{port}  (user admin, password {password})")
        print(f"Ray:     http://{LOOPBACK}:{ray_port}  (its token is in {folder / 'secrets.json'})")
        print(f"Trigger pinstripe_ingest. The results go to {folder / 'workspace'}. Ctrl-C stops both.", flush=True)
        while True:
            servers.check()
            time.sleep(1)


def _stop_once(*_: object) -> None:
    """A second Ctrl-C must not cut the stopping short."""
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(
    folder: Annotated[Path, typer.Option(help="For Airflow's files and the workspace.")] = Path("airflow-sandbox"),
    dags: Annotated[Path, typer.Option(exists=True)] = Path("dags"),
    port: Annotated[int, typer.Option(help="Airflow's; 0 takes any free one.")] = 8080,
) -> None:
    """Run Airflow and a Ray head until Ctrl-C."""
    for each in _STOP_SIGNALS:
        signal.signal(each, _stop_once)
    try:
        _serve(folder.absolute(), dags.absolute(), port)
    except KeyboardInterrupt:
        print("Stopped")
    except PinstripeError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
