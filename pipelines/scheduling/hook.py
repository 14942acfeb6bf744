"""Ray's jobs API, reached through an Airflow connection."""

import shlex
import ssl
from collections.abc import Sequence
from typing import Any

import httpx
from airflow.sdk import BaseHook
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

CONNECTION = "pinstripe_ray"
# What stands for the status of a job that a restarted head has forgotten.
LOST = "LOST"
PATIENCE_SECONDS = 60


class RayJobError(Exception):
    """Fails the task. Its message names the cause."""


class RayHook(BaseHook):
    """The connection has the dashboard's host and port, Ray's token as its password, and `workspace` and `config`."""

    def __init__(self, conn_id: str = CONNECTION) -> None:
        super().__init__()
        connection = self.get_connection(conn_id)
        self._extra = connection.extra_dejson
        if not connection.host or not all(self._extra.get(key) for key in ("workspace", "config")):
            raise RayJobError(f"the connection {conn_id} needs a host, and a workspace and a config in its extra")
        url = httpx.URL(
            connection.host if "://" in connection.host else f"{connection.schema or 'http'}://{connection.host}"
        )
        self._client = httpx.Client(
            base_url=url.copy_with(port=connection.port or url.port).join("api/jobs/"),
            headers={"Authorization": f"Bearer {connection.password}"} if connection.password else {},
            # The token is not for a proxy to see.
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=30,
        )

    def submit(self, job_id: str, arguments: Sequence[str]) -> None:
        """`pinstripe` with these arguments. Submitting an id twice starts one job."""
        located = [f"--{key}={self._extra[key]}" for key in ("workspace", "config")]
        command = [self._extra.get("command", "pinstripe"), *arguments, *located, "--json"]
        if self.status(job_id) == LOST:
            self._ask("POST", "", json={"submission_id": job_id, "entrypoint": shlex.join(command)})

    def details(self, job_id: str) -> dict[str, Any]:
        return self._ask("GET", job_id) or {"status": LOST, "message": "Ray no longer knows the job"}

    def status(self, job_id: str) -> str:
        return str(self.details(job_id)["status"])

    def output(self, job_id: str) -> str:
        return str(self._ask("GET", f"{job_id}/logs").get("logs", ""))

    def stop(self, job_id: str) -> None:
        self._ask("POST", f"{job_id}/stop")

    @retry(
        retry=retry_if_exception_type(httpx.TransportError),
        stop=stop_after_delay(PATIENCE_SECONDS),
        wait=wait_fixed(2),
        reraise=True,
    )
    def _ask(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        response = self._client.request(method, path, **options)
        if response.status_code == httpx.codes.NOT_FOUND and path:
            return {}
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise RayJobError("Ray refused the request: the connection's password must be Ray's token")
        if response.is_error:
            raise RayJobError(f"Ray answered {response.status_code}: {response.text.strip()[-300:]}")
        answer: dict[str, Any] = response.json()
        return answer
