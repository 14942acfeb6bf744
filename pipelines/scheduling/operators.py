"""Pinstripe's commands as Airflow tasks, each of which is one Ray job."""

import json
import re
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from airflow.sdk import Asset, BaseOperator, Context, ResumableJobMixin

from pipelines.scheduling.hook import CONNECTION, RayHook, RayJobError
from pipelines.stages.names import DISCOVER, INGEST

CATALOG_CHANGED = Asset("pinstripe_catalog_changed")
RETRIES = {"retries": 2}
FIRST_POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.5, 10


class PinstripeOperator(ResumableJobMixin, BaseOperator):
    """Runs `pinstripe` with these arguments, and returns its JSON, or the `returns` key of that."""

    external_id_key = "ray_job_id"

    def __init__(
        self, *, arguments: Sequence[str], returns: str | None = None, conn_id: str = CONNECTION, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.arguments, self.returns, self.conn_id = list(arguments), returns, conn_id
        self._job_id: str | None = None

    @cached_property
    def hook(self) -> RayHook:
        return RayHook(self.conn_id)

    def command(self, context: Context) -> list[str]:
        return self.arguments

    def execute(self, context: Context) -> Any:
        result = self.execute_resumable(context)
        # A task that someone clears is meant to run again, not to find this job.
        context["task_state_store"].delete(self.external_id_key)
        return result

    def on_kill(self) -> None:
        if self._job_id:
            self.log.info("Stopping the Ray job %s", self._job_id)
            self.hook.stop(self._job_id)

    def submit_job(self, context: Context) -> str:
        self._job_id = f"pinstripe-{re.sub(r'[^a-z]+', '-', self.task_id)}-{uuid.uuid4().hex[:12]}"
        # Noted first, so that a task that dies at this moment leaves no job that its retry does not know.
        context["task_state_store"].set(self.external_id_key, self._job_id)
        self.hook.submit(self._job_id, self.command(context))
        self.log.info("Submitted the Ray job %s", self._job_id)
        return self._job_id

    def get_job_status(self, external_id: Any, context: Context) -> str:
        return self.hook.status(external_id)

    def is_job_active(self, status: str) -> bool:
        return status in ("PENDING", "RUNNING")

    def is_job_succeeded(self, status: str) -> bool:
        return status == "SUCCEEDED"

    def poll_until_complete(self, external_id: Any, context: Context) -> Any:
        """Returns the result too: after reattaching, the mixin asks for nothing else."""
        self._job_id, shown, started = external_id, 0, time.monotonic()
        while True:
            job = self.hook.details(external_id)
            active, log = self.is_job_active(job["status"]), self.hook.output(external_id)
            lines = (log[: log.rfind("\n") + 1] if active else log).splitlines()
            for line in lines[shown:]:
                self.log.info("%s", line)
            shown = max(shown, len(lines))
            if not active:
                break
            time.sleep(min(FIRST_POLL_SECONDS + (time.monotonic() - started) / 30, SLOWEST_POLL_SECONDS))
        if not self.is_job_succeeded(job["status"]):
            causes = [str(job.get("message")).partition("\n")[0], *re.findall("^Error: (.*)", log, re.MULTILINE)]
            raise RayJobError(f"the Ray job {external_id} ended as {job['status']}: {causes[-1]}")
        return self.get_job_result(external_id, context)

    def get_job_result(self, external_id: Any, context: Context) -> Any:
        for line in reversed(re.findall(r"^\{.*\}$", self.hook.output(external_id), re.MULTILINE)):
            with suppress(json.JSONDecodeError):
                return json.loads(line)[self.returns] if self.returns else json.loads(line)
        raise RayJobError(f"the Ray job {external_id} printed no result")


class StageOperator(PinstripeOperator):
    """One stage, with the run's parameters: `merchant` for ingest, and `merchants` and `categories` for discovery."""

    def __init__(self, *, stage: str, **kwargs: Any) -> None:
        kwargs.setdefault("task_id", stage)
        super().__init__(arguments=["stage", stage, "--address=auto"], **kwargs)
        self.stage = stage

    def command(self, context: Context) -> list[str]:
        options = [f"--merchant={context['params']['merchant']}"] if self.stage in INGEST else []
        if self.stage in DISCOVER:
            for option, parameter in (("merchant", "merchants"), ("category", "categories")):
                options += [f"--{option}={value}" for value in context["params"].get(parameter) or []]
            options += ["--force"] if context["dag_run"].run_type == "manual" else []
        return [*self.arguments, *options]
