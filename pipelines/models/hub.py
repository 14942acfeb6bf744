"""Where the models' files are. Imports no torch, so that a run with nothing to do stays quick."""

import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from mpd_core.design import Design
from pipelines.errors import PinstripeError
from pipelines.models.names import ALEXNET, BACKBONE, BERTS, RESNET, TITLE_ENCODER
from pipelines.models.weights import Weights
from pipelines.workspace.files import content_digest, fingerprint

SHIPPED_WEIGHTS = Weights()

# In order of preference: many models have both, and only one is downloaded.
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")


def pretrained_of(design: Design) -> tuple[str, str]:
    """The image model and the text model that a design stands on."""
    return (BACKBONE, TITLE_ENCODER) if design.preset == "default" else (RESNET, BERTS[design.bert])


def _weight_files(folder: Path) -> list[Path]:
    return next((found for pattern in _WEIGHT_FILES if (found := sorted(folder.glob(pattern)))), [])


def _snapshot(name: str, local_files_only: bool) -> Path | None:
    for pattern in _WEIGHT_FILES:
        wanted = ["*.json", "*.txt", pattern]
        folder = Path(snapshot_download(name, allow_patterns=wanted, local_files_only=local_files_only))
        if _weight_files(folder):
            return folder
    return None


def _from_hub(name: str) -> Path | None:
    with suppress(LocalEntryNotFoundError):
        if folder := _snapshot(name, local_files_only=True):
            return folder
    print(f"Downloading {name}", file=sys.stderr)
    with disable_progress_bars():
        return _snapshot(name, local_files_only=False)


@cache
def model_folder(name: str) -> Path:
    """A local folder as it is, or a Hugging Face model, downloaded only if this machine lacks it."""
    try:
        folder = Path(name) if Path(name).is_dir() else _from_hub(name)
    except (OSError, HFValidationError) as error:
        raise PinstripeError(f"cannot get the model {name}: {str(error).splitlines()[0]}") from error
    if not folder or not _weight_files(folder):
        raise PinstripeError(f"the model {name} has no model.safetensors or pytorch_model.bin")
    return folder


def model_version(name: str) -> str:
    """Changes when the model's weights do."""
    if name == ALEXNET:
        return name
    folder = model_folder(name)
    local = Path(name).is_dir()
    return f"{name}@{fingerprint(list(map(content_digest, _weight_files(folder)))) if local else folder.name[:12]}"


def model_type(name: str) -> str | None:
    """What transformers calls the architecture. timm's models and AlexNet have none."""
    if name == ALEXNET:
        return None
    kind: str | None = json.loads((model_folder(name) / "config.json").read_bytes()).get("model_type")
    return kind
