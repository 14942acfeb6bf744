"""Ray on demand: a run with nothing new to compute never starts it."""

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from pipelines.progress import Display
from pipelines.settings import RaySettings

if TYPE_CHECKING:
    from pipelines.cluster.engine import Engine


class Cluster(ExitStack):
    def __init__(self, address: str | None, settings: RaySettings, display: Display, verbose: bool) -> None:
        super().__init__()
        self._address = address
        self._settings = settings
        self._display = display
        self._verbose = verbose

    @cached_property
    def engine(self) -> "Engine":
        from pipelines.cluster.engine import Engine
        from pipelines.cluster.start import connected

        is_private = self.enter_context(connected(self._address, self._verbose))
        engine = Engine(self._settings, self._display, may_grow=not is_private)
        self.callback(engine.release_actors)
        return engine

    def release_actors(self) -> None:
        if "engine" in vars(self):
            self.engine.release_actors()
