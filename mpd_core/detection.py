"""Box proposals from an open-vocabulary detector."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torchvision.ops import box_area, box_convert, nms
from torchvision.transforms.functional import normalize

from mpd_core.vocabulary import WHOLE_PHOTO

SAME_BOX_IOU = 0.7
LEAST_AREA = 1e-5
BOXES_PER_LABEL = 3
# A large garment scores lower than a shoe or a belt, so size counts in choosing which boxes stay.
SIZE_EXPONENT = 0.25
# OWL-ViT's score for an ordinary good box, and the range outside which a score says no more.
TYPICAL_SCORE = 0.15
TELLING_SCORES = (0.05, 0.4)

_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


@dataclass(frozen=True)
class Proposals:
    """One photo's boxes, as (x0, y0, x1, y1) fractions of it."""

    boxes: Tensor
    scores: Tensor
    labels: list[str]

    def __add__(self, other: "Proposals") -> "Proposals":
        boxes, scores = torch.cat([self.boxes, other.boxes]), torch.cat([self.scores, other.scores])
        return Proposals(boxes, scores, self.labels + other.labels)


def box_priors(scores: Tensor) -> Tensor:
    """Log odds to add to PDFS's: it knows which thing is sold, and the detector which of two boxes fits it better."""
    return (scores.clamp(*TELLING_SCORES) / TYPICAL_SCORE).log()


def keep_proposals(raw: Proposals, min_score: float, max_boxes: int) -> Proposals:
    """Thin out a detector's boxes, and add the whole photo: close-ups and unknown objects need it."""
    boxes = raw.boxes.clamp(0, 1)
    areas = box_area(boxes)
    usable = ((raw.scores >= min_score) & (areas > LEAST_AREA)).nonzero()[:, 0]
    distinct = usable[nms(boxes[usable], raw.scores[usable], SAME_BOX_IOU)]
    priority = raw.scores[distinct] * areas[distinct] ** SIZE_EXPONENT

    seen: Counter[str] = Counter()
    kept = []
    for index in distinct[priority.argsort(descending=True, stable=True)].tolist():
        seen[raw.labels[index]] += 1
        if seen[raw.labels[index]] <= BOXES_PER_LABEL:
            kept.append(index)
    kept = kept[: max_boxes - 1]
    return Proposals(boxes[kept], raw.scores[kept], [raw.labels[index] for index in kept]) + whole_photo()


def whole_photo() -> Proposals:
    return Proposals(torch.tensor([[0.0, 0, 1, 1]]), torch.zeros(1), [WHOLE_PHOTO])


class OwlDetector:
    """OWL-ViT with its vocabulary embedded once, where the stock pipeline embeds it for every photo."""

    def __init__(self, model: Any, tokenizer: Any, vocabulary: Sequence[str]) -> None:
        self.model = model
        self.vocabulary = list(vocabulary)
        prompts = tokenizer(
            [f"a photo of a {term}" for term in vocabulary], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            text = model.owlvit.text_model(**prompts.to(model.device)).pooler_output
            self.queries = model.owlvit.text_projection(text)

    @torch.inference_mode()
    def __call__(self, pixels: Tensor) -> list[Proposals]:
        """Every raw box of each photo in a (photos, 3, height, width) batch with values from 0 to 1."""
        pixels = normalize(pixels.to(self.model.device), _CLIP_MEAN, _CLIP_STD)
        grid = self.model.image_embedder(pixels, interpolate_pos_encoding=True)[0]
        tokens = grid.flatten(1, 2)
        logits, terms = self.model.class_predictor(tokens, self.queries[None])[0].max(dim=-1)
        boxes = self._corners(self.model.box_predictor(tokens, grid, interpolate_pos_encoding=True), grid.shape[1])
        return [
            Proposals(photo_boxes, scores, [self.vocabulary[term] for term in photo_terms])
            for photo_boxes, scores, photo_terms in zip(
                boxes.cpu(), logits.sigmoid().cpu(), terms.tolist(), strict=True
            )
        ]

    def _corners(self, boxes: Tensor, cells: int) -> Tensor:
        """OWL-ViT's boxes start from a cell's far corner and size, so a coarser grid than its own displaces them.

        They come out low, to the right and too large. It makes up for half of the error in size by itself.
        """
        vision = self.model.config.vision_config
        trained = vision.image_size / vision.patch_size
        centres = boxes[..., :2] - (1 / cells - 1 / trained) / 2
        sizes = (boxes[..., 2:].logit() + math.log(cells / trained) / 2).sigmoid()
        corners: Tensor = box_convert(torch.cat([centres, sizes], dim=-1), "cxcywh", "xyxy")
        return corners
