"""What each preset makes of photos and titles, before its gallery model sees them."""

from collections.abc import Sequence

import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torchvision.models import resnet34

from mpd_core.design import Design
from mpd_core.evidence import PhotoReader
from mpd_core.garments import TOKEN_GRID, Garments
from pipelines.models.hub import model_folder, pretrained_of
from pipelines.models.pixels import as_imagenet, crop, mean_colours, to_pixels
from pipelines.models.pretrained import TITLE_TOKENS, Backbone, TitleEncoder, load_pretrained

CROP_SIDE = 224
CROPS_AT_ONCE = 16


class DefaultBackbones(nn.Module):
    """One DINOv2 pass a photo, and multilingual MiniLM. Only the photo reader is stored with the weights."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.reader = PhotoReader().to(device).eval()
        self._backbone = Backbone(device)
        self.read_titles = TitleEncoder(device)

    def garments(self, photo: Image.Image) -> Garments:
        return self.reader.garments(self._backbone([photo], *TOKEN_GRID))[0]

    def read_photos(self, photos: Sequence[Image.Image], boxes: Sequence[Tensor]) -> list[Tensor]:
        tokens, colours = self._backbone(photos, *TOKEN_GRID), mean_colours(photos, *TOKEN_GRID)
        # Rounded as `detect` stores it.
        return [
            rows.half().float() for rows in self.reader.evidence(tokens, colours, boxes, self.reader.garments(tokens))
        ]


class PaperBackbones(nn.Module):
    """ResNet-34 on each box's crop, and BERT."""

    def __init__(self, design: Design, device: torch.device) -> None:
        super().__init__()
        resnet, bert = pretrained_of(design)
        self.image = resnet34()
        self.image.load_state_dict(load_file(model_folder(resnet) / "model.safetensors"))
        self.image.fc = nn.Identity()
        self.text = load_pretrained(transformers.AutoModel, bert, device)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(bert))
        self.to(device).eval()

    def read_photos(self, photos: Sequence[Image.Image], boxes: Sequence[Tensor]) -> list[Tensor]:
        crops = [crop(photo, box) for photo, each in zip(photos, boxes, strict=True) for box in each.tolist()]
        pixels = as_imagenet(to_pixels(crops, CROP_SIDE, CROP_SIDE)).to(self.text.device)
        # A batch of galleries has hundreds of crops. They go a few at a time, so the batch norms' statistics stay
        # fixed, and activations are recomputed for the backward pass instead of kept.
        self.image.eval()
        features = torch.cat(
            [checkpoint(self.image, some, use_reentrant=False) for some in pixels.split(CROPS_AT_ONCE)]
        )
        return list(features.split([len(each) for each in boxes]))

    def read_titles(self, titles: Sequence[str]) -> list[Tensor]:
        batch = self._tokenizer(
            list(titles), padding=True, truncation=True, max_length=TITLE_TOKENS, return_tensors="pt"
        )
        tokens, lengths = self.text(**batch.to(self.text.device)).last_hidden_state, batch["attention_mask"].sum(1)
        return [each[: length if title else 0] for each, length, title in zip(tokens, lengths, titles, strict=True)]


Backbones = DefaultBackbones | PaperBackbones
