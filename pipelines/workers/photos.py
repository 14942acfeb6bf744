"""Stored photos, for the models."""

import torch
from PIL import Image

from pipelines.photos.decode import decode
from pipelines.workspace.layout import Workspace


def load_photo(workspace: Workspace, photo_hash: str) -> Image.Image:
    return decode(workspace.photo(photo_hash).read_bytes())


def batch_size(device: torch.device) -> int:
    """On a CPU, small batches stay in the processor's cache and run faster."""
    return 4 if device.type == "cpu" else 16
