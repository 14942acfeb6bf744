"""Where the models' files are. Imports no torch, so that a run with nothing to do stays quick."""

import sys
from functools import cache
from importlib.resources import files
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from pipelines.errors import PinstripeError
from pipelines.workspace.files import content_digest

# The shipped weights were trained on these two models' outputs, so they are not settings.
BACKBONE = "facebook/dinov2-small"
TITLE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHIPPED_WEIGHTS = Path(str(files("mpd_core") / "weights" / "default.safetensors"))

_NEEDED_FILES = ["*.json", "*.txt", "model.safetensors"]


@cache
def model_folder(name: str) -> Path:
    """A local folder as it is, or a Hugging Face model, downloaded only if this machine lacks it."""
    if Path(name).is_dir():
        return Path(name)
    try:
        try:
            return Path(snapshot_download(name, allow_patterns=_NEEDED_FILES, local_files_only=True))
        except LocalEntryNotFoundError:
            print(f"Downloading {name}", file=sys.stderr)
            with disable_progress_bars():
                return Path(snapshot_download(name, allow_patterns=_NEEDED_FILES))
    except (OSError, HFValidationError) as error:
        raise PinstripeError(f"cannot get the model {name}: {str(error).splitlines()[0]}") from error


def model_version(name: str) -> str:
    """Changes when the model's weights do."""
    weights = model_folder(name) / "model.safetensors"
    if not weights.is_file():
        raise PinstripeError(f"the model {name} has no model.safetensors")
    return f"{name}@{content_digest(weights) if Path(name).is_dir() else weights.parent.name[:12]}"
