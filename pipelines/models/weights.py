"""What a file of main-product weights says about itself. Imports no torch."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from mpd_core.design import Design
from pipelines.errors import PinstripeError
from pipelines.workspace.files import Place, fingerprint, on_disk

# Tensors are named by part: the gallery model, and whatever of the backbones' side was trained.
MODEL, BACKBONES = "model.", "backbones."
METADATA_KEY = "pinstripe"


class Description(BaseModel):
    """`learned` holds the keys of the user's products that the weights were fitted to."""

    format: Literal[1] = 1
    design: Design = Design()
    learned: list[str] = []


@dataclass(frozen=True)
class Weights:
    """Without a `file` they are the shipped ones, wherever each node has installed those."""

    file: Place | None = None

    @property
    def path(self) -> Path:
        return on_disk(self.file) if self.file else Path(str(files("mpd_core") / "weights" / "default.safetensors"))

    def describe(self) -> Description:
        try:
            with safe_open(self.path, "numpy") as file:
                return Description.model_validate_json((file.metadata() or {})[METADATA_KEY])
        except (SafetensorError, OSError, KeyError, ValidationError) as error:
            raise PinstripeError(f"{self.path} is not a file of weights that this Pinstripe can read") from error

    def photo_reader(self) -> "Weights":
        """The weights whose garment head `detect` uses beside these. The paper's preset has none."""
        return self if self.describe().design.preset == "default" else Weights()

    def backbones_version(self) -> str:
        """The same for any two files whose backbones read a gallery alike."""
        design, digest = self.describe().design, hashlib.sha256()
        with safe_open(self.path, "numpy") as file:
            for name in sorted(file.keys()):
                if name.startswith(BACKBONES):
                    digest.update(file.get_tensor(name).tobytes())
        return fingerprint(design.preset, design.bert, digest.hexdigest())
