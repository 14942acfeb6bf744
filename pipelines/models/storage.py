"""Main-product models, into and out of files of weights."""

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from mpd_core.design import Design
from mpd_core.evidence import PhotoReader
from mpd_core.model import DefaultModel, GalleryModel, PaperModel
from pipelines.models.backbones import Backbones, DefaultBackbones, PaperBackbones
from pipelines.models.weights import BACKBONES, METADATA_KEY, MODEL, Description, Weights
from pipelines.workspace.files import Place, write_atomically


def read_part(weights: Weights, prefix: str) -> dict[str, Tensor]:
    with safe_open(weights.path, "pt") as file:
        names = file.keys()
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)}


def new_model(design: Design) -> GalleryModel:
    return DefaultModel(design.network) if design.preset == "default" else PaperModel(design.network)


def load_model(weights: Weights, device: torch.device) -> GalleryModel:
    model = new_model(weights.describe().design)
    model.load_state_dict(read_part(weights, MODEL))
    return model.to(device).eval()


def load_backbones(weights: Weights, device: torch.device) -> Backbones:
    design = weights.describe().design
    backbones = DefaultBackbones(device) if design.preset == "default" else PaperBackbones(design, device)
    if stored := read_part(weights, BACKBONES):
        backbones.load_state_dict(stored)
    return backbones


def load_reader(weights: Weights, device: torch.device) -> PhotoReader:
    reader = PhotoReader()
    reader.load_state_dict(read_part(weights, f"{BACKBONES}reader."))
    return reader.to(device).eval()


def save_weights(path: Place, description: Description, model: GalleryModel, backbones: nn.Module) -> None:
    """The paper's backbones are left out while they are the published ones."""
    tensors = model.state_dict(prefix=MODEL)
    if description.design.preset == "default" or description.design.fine_tuned:
        tensors |= backbones.state_dict(prefix=BACKBONES)
    stored = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(stored, {METADATA_KEY: description.model_dump_json()}))
