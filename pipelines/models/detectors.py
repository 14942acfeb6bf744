"""Hugging Face's object detectors, wrapped to take photos and give proposals."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers
from PIL import Image
from torch import nn
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES,
    MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES,
)

from mpd_core.detection import OwlDetector, Proposals, keep_proposals
from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.errors import PinstripeError
from pipelines.models.hub import model_folder, model_type
from pipelines.models.pixels import to_pixels
from pipelines.models.precision import quicken, quicken_attention
from pipelines.models.pretrained import load_pretrained
from pipelines.settings import DetectSettings

Detect = Callable[[Sequence[Image.Image]], list[Proposals]]


def load_detector(settings: DetectSettings, device: torch.device) -> Detect:
    vocabulary = list(dict.fromkeys([*FASHION_VOCABULARY, *settings.extra_vocabulary]))
    kind = model_type(settings.model)
    detect: Detect
    if kind == "owlvit":
        detect = _Owl(settings, vocabulary, device)
    elif kind in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        detect = _Stock(transformers.AutoModelForZeroShotObjectDetection, settings, vocabulary, device)
    elif kind in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        detect = _Stock(transformers.AutoModelForObjectDetection, settings, None, device)
    else:
        raise PinstripeError(f"detect.model: {settings.model} is not an object detector that transformers knows")
    return lambda photos: [keep_proposals(raw, settings.min_score, settings.max_boxes) for raw in detect(photos)]


class _Owl:
    def __init__(self, settings: DetectSettings, vocabulary: list[str], device: torch.device) -> None:
        self._size = settings.size
        model = load_pretrained(transformers.OwlViTForObjectDetection, settings.model, device)
        quicken(model.owlvit.vision_model.encoder)
        quicken_attention(model)
        # Sixteen bits are too few for a coordinate.
        quicken(nn.ModuleList([model.box_head, model.class_head]), torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(settings.model))
        self._owl = OwlDetector(model, tokenizer, vocabulary)

    def __call__(self, photos: Sequence[Image.Image]) -> list[Proposals]:
        return self._owl(to_pixels(photos, self._size, self._size))


class _Stock:
    """Any other detector, through its own processor. It has its own classes unless given a `vocabulary`."""

    def __init__(
        self, architecture: Any, settings: DetectSettings, vocabulary: list[str] | None, device: torch.device
    ) -> None:
        self._model = load_pretrained(architecture, settings.model, device)
        processor = transformers.AutoProcessor if vocabulary else transformers.AutoImageProcessor
        self._processor = processor.from_pretrained(model_folder(settings.model))
        self._vocabulary, self._min_score = vocabulary, settings.min_score

    def __call__(self, photos: Sequence[Image.Image]) -> list[Proposals]:
        # One at a time: padding to a batch's size would make a photo's boxes depend on its neighbours.
        return [self._detect(photo) for photo in photos]

    @torch.inference_mode()
    def _detect(self, photo: Image.Image) -> Proposals:
        text = {"text": [self._vocabulary]} if self._vocabulary else {}
        outputs = self._model(**self._processor(images=[photo], return_tensors="pt", **text).to(self._model.device))
        options = {"threshold": self._min_score, "target_sizes": [(photo.height, photo.width)]}
        if self._vocabulary:
            (found,) = self._processor.post_process_grounded_object_detection(
                outputs, text_labels=[self._vocabulary], **options
            )
            labels = found["text_labels"]
        else:
            (found,) = self._processor.post_process_object_detection(outputs, **options)
            labels = [self._model.config.id2label[index] for index in found["labels"].tolist()]
        return Proposals(found["boxes"].cpu() / torch.tensor(photo.size * 2), found["scores"].cpu(), labels)
