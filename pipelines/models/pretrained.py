"""The pretrained networks, loaded and wrapped to take photos or titles."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor

from pipelines.models.hub import model_folder
from pipelines.models.names import BACKBONE, TITLE_ENCODER
from pipelines.models.pixels import as_imagenet, to_pixels
from pipelines.models.precision import quicken, quicken_attention

TITLE_TOKENS = 48


def load_pretrained(architecture: Any, name: str, device: torch.device) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return architecture.from_pretrained(model_folder(name), dtype=torch.float32).to(device).eval()


class Backbone:
    """The image network that the shipped weights read."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    @cached_property
    def model(self) -> Any:
        """Loaded when first needed: a stage that finds all it needs in what `detect` stored never does."""
        model = load_pretrained(transformers.Dinov2Model, BACKBONE, self._device)
        quicken(model.encoder)
        quicken_attention(model)
        return model

    @torch.no_grad()
    def __call__(self, photos: Sequence[Image.Image], rows: int, columns: int) -> Tensor:
        """A (photos, rows, columns, channels) grid of tokens."""
        side = self.model.config.patch_size
        pixels = to_pixels(photos, columns * side, rows * side).to(self.model.device)
        tokens: Tensor = self.model(as_imagenet(pixels)).last_hidden_state
        return tokens[:, 1:].reshape(len(photos), rows, columns, -1)


class TitleEncoder:
    def __init__(self, device: torch.device) -> None:
        self.model = load_pretrained(transformers.AutoModel, TITLE_ENCODER, device)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(TITLE_ENCODER))

    @torch.no_grad()
    def __call__(self, titles: Sequence[str]) -> list[Tensor]:
        """Each title's tokens, as read alone and in context, side by side. An empty title has none."""
        batch = self.tokenizer(
            [title.lower() for title in titles],
            padding=True,
            truncation=True,
            max_length=TITLE_TOKENS,
            return_tensors="pt",
        ).to(self.model.device)
        alone = self.model.embeddings.LayerNorm(self.model.get_input_embeddings()(batch["input_ids"]))
        tokens = torch.cat([alone, self.model(**batch).last_hidden_state], dim=-1)
        return [each[1 : length - 1] for each, length in zip(tokens, batch["attention_mask"].sum(1), strict=True)]
