"""Programs that run in the background, and all end with the block that started them."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from pipelines.errors import PinstripeError

PROGRAMS = Path(sys.executable).parent
STOPPING_SECONDS = 10
_MARK = "PINSTRIPE_SERVERS"


class Servers(ExitStack):
    """Ray's children leave its process group and outlive it, so all are known by a mark in their environment."""

    def __init__(self, logs: Path) -> None:
        super().__init__()
        self._logs, self._mark = logs, secrets.token_hex(8)
        self._started: dict[str, subprocess.Popen[bytes]] = {}
        self.callback(self._stop)

    def start(self, name: str, command: list[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        # Some of them write their titles over their environment, unless told not to.
        marked = {**os.environ, **environment, _MARK: self._mark, "SPT_NOENV": "1"}
        with (self._logs / f"{name}.log").open("wb") as log:
            self._started[name] = subprocess.Popen(
                [PROGRAMS / command[0], *command[1:]],
                env=marked,
                cwd=self._logs,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self._started[name]

    def run(self, name: str, command: list[str], environment: Mapping[str, str]) -> None:
        if not self.start(name, command, environment).wait():
            del self._started[name]
        self.check()

    def check(self) -> None:
        for name, process in self._started.items():
            if process.poll() is not None:
                raise PinstripeError(f"{name} has stopped: see {self._logs / name}.log")

    def _alive(self) -> list[psutil.Process]:
        return [
            each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(_MARK) == self._mark
        ]

    def _stop(self) -> None:
        for process in self._started.values():
            process.terminate()
        deadline = time.monotonic() + STOPPING_SECONDS
        while alive := self._alive():
            if time.monotonic() > deadline or all(each.poll() is not None for each in self._started.values()):
                for each_left in alive:
                    with suppress(psutil.NoSuchProcess):
                        each_left.kill()
            time.sleep(0.2)
