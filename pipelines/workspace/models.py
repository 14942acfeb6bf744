"""The main-product weights that a workspace has kept, and which of them are in use."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from pipelines.errors import PinstripeError
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.weights import Weights
from pipelines.workspace.files import Place, content_digest, write_atomically
from pipelines.workspace.layout import Workspace

SHIPPED = "shipped"


class KeptWeights(BaseModel):
    """Trained weights also have their product accuracy on the held-out products, and that of their `rival`."""

    name: str
    design: str
    added: datetime
    accuracy: float | None = None
    rival: str | None = None
    rival_accuracy: float | None = None


class Models(BaseModel):
    """`corrections` is a fingerprint of those that the last training saw."""

    current: str = SHIPPED
    kept: list[KeptWeights] = []
    corrections: str | None = None

    def add(self, weights: KeptWeights) -> None:
        if weights.name not in (each.name for each in self.kept):
            self.kept.append(weights)


class ModelStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.store / "models"
        self._file = self.folder / "models.json"

    def load(self) -> Models:
        return Models.model_validate_json(self._file.read_bytes()) if self._file.exists() else Models()

    @contextmanager
    def changing(self) -> Iterator[Models]:
        with self._workspace.lock("models", on_wait=lambda: None):
            models = self.load()
            yield models
            write_atomically(self._file, models.model_dump_json(indent=1).encode())

    def knows(self, name: str) -> bool:
        return name in (SHIPPED, *(kept.name for kept in self.load().kept))

    def find(self, name: str) -> Weights:
        """By name, or by the path of a file."""
        if self.knows(name):
            return SHIPPED_WEIGHTS if name == SHIPPED else Weights(self.folder / f"{name}.safetensors")
        if not Path(name).is_file():
            raise PinstripeError(f"{name} is neither a file nor the name of weights: `pinstripe models` lists those")
        return Weights(Path(name).absolute())

    def current(self) -> Weights:
        return self.find(self.load().current)

    @contextmanager
    def staging(self) -> Iterator[Place]:
        """Where any node can write weights, which go again unless they are kept."""
        file = self.folder / f".{uuid.uuid4().hex}"
        try:
            yield file
        finally:
            file.unlink(missing_ok=True)

    def keep(self, file: Place) -> str:
        """Copy a file in, under a name made from its content."""
        name = content_digest(file)[:12]
        write_atomically(self.folder / f"{name}.safetensors", file.read_bytes())
        return name
