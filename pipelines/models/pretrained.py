"""The pretrained networks, loaded and wrapped to take photos or titles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor
from torchvision.transforms.functional import normalize

from mpd_core.detection import OwlDetector, Proposals, keep_proposals
from mpd_core.model import MainProductModel
from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.errors import PinstripeError
from pipelines.models.hub import BACKBONE, SHIPPED_WEIGHTS, TITLE_ENCODER, model_folder
from pipelines.settings import DetectSettings

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_TITLE_TOKENS = 48


def to_pixels(photos: Sequence[Image.Image], width: int, height: int) -> Tensor:
    """A (photos, 3, height, width) batch with values from 0 to 1."""
    resized = [np.asarray(photo.resize((width, height), Image.Resampling.BICUBIC)) for photo in photos]
    return torch.from_numpy(np.stack(resized)).permute(0, 3, 1, 2) / 255


def mean_colours(photos: Sequence[Image.Image], rows: int, columns: int) -> Tensor:
    return to_pixels(photos, columns, rows).permute(0, 2, 3, 1)


def crop(photo: Image.Image, box: Sequence[float]) -> Image.Image:
    """The part of a photo inside a box of fractions, never less than a pixel."""
    left, top = min(int(box[0] * photo.width), photo.width - 1), min(int(box[1] * photo.height), photo.height - 1)
    right, bottom = round(box[2] * photo.width), round(box[3] * photo.height)
    return photo.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _load(architecture: Any, name: str, device: torch.device) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return architecture.from_pretrained(model_folder(name), dtype=torch.float32).to(device).eval()


def main_product_model(device: torch.device) -> MainProductModel:
    model = MainProductModel()
    model.load_state_dict(load_file(SHIPPED_WEIGHTS))
    return model.to(device).eval()


class Detector:
    def __init__(self, settings: DetectSettings, device: torch.device) -> None:
        self.settings = settings
        if transformers.AutoConfig.from_pretrained(model_folder(settings.model)).model_type != "owlvit":
            raise PinstripeError(f"detect.model: {settings.model} is not an OWL-ViT model")
        self.owl = OwlDetector(
            _load(transformers.OwlViTForObjectDetection, settings.model, device),
            transformers.AutoTokenizer.from_pretrained(model_folder(settings.model)),
            list(dict.fromkeys([*FASHION_VOCABULARY, *settings.extra_vocabulary])),
        )

    def __call__(self, photos: Sequence[Image.Image]) -> list[Proposals]:
        raw = self.owl(to_pixels(photos, self.settings.size, self.settings.size))
        return [keep_proposals(found, self.settings.min_score, self.settings.max_boxes) for found in raw]


class Backbone:
    """The one image network behind both the main-product choice and the patch descriptors."""

    def __init__(self, device: torch.device) -> None:
        self.model = _load(transformers.Dinov2Model, BACKBONE, device)

    @torch.no_grad()
    def __call__(self, photos: Sequence[Image.Image], rows: int, columns: int) -> Tensor:
        """A (photos, rows, columns, channels) grid of tokens."""
        side = self.model.config.patch_size
        pixels = to_pixels(photos, columns * side, rows * side).to(self.model.device)
        tokens: Tensor = self.model(normalize(pixels, _IMAGENET_MEAN, _IMAGENET_STD)).last_hidden_state
        return tokens[:, 1:].reshape(len(photos), rows, columns, -1)


class TitleEncoder:
    def __init__(self, device: torch.device) -> None:
        self.model = _load(transformers.AutoModel, TITLE_ENCODER, device)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(TITLE_ENCODER))

    @torch.no_grad()
    def __call__(self, titles: Sequence[str]) -> list[Tensor]:
        """Each title's tokens, as read alone and in context, side by side. An empty title has none."""
        batch = self.tokenizer(
            [title.lower() for title in titles],
            padding=True,
            truncation=True,
            max_length=_TITLE_TOKENS,
            return_tensors="pt",
        ).to(self.model.device)
        alone = self.model.embeddings.LayerNorm(self.model.get_input_embeddings()(batch["input_ids"]))
        tokens = torch.cat([alone, self.model(**batch).last_hidden_state], dim=-1)
        return [each[1 : length - 1] for each, length in zip(tokens, batch["attention_mask"].sum(1), strict=True)]
