"""What an engineer would write from the two papers with stock libraries, batched and on all cores.

Only the models' own time counts: loading them, and decoding and resizing the photos, do not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import transformers
from PIL import Image
from torchvision.models import alexnet, resnet34

from benchmarks.timing import seconds_of
from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.models.hub import model_folder
from pipelines.models.names import BERTS
from pipelines.models.pretrained import load_pretrained
from pipelines.settings import DetectSettings

BOXES_A_PHOTO, PATCHES_A_PRODUCT = 3, 60
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Cost:
    """Seconds for one photo or title."""

    detector: float
    boxes: float
    title: float
    patches: float

    def of(self, products: int, photos: int) -> float:
        return photos * (self.detector + self.boxes) + products * (self.title + self.patches)


class Recipe:
    def __init__(self) -> None:
        owl, bert = DetectSettings().model, BERTS["english"]
        self._owl = load_pretrained(transformers.OwlViTForObjectDetection, owl, CPU)
        self._processor = transformers.AutoProcessor.from_pretrained(model_folder(owl))
        self._bert = load_pretrained(transformers.AutoModel, bert, CPU)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(bert))
        # Random weights and pixels take the same time as real ones.
        self._resnet, self._alexnet = resnet34().eval(), alexnet().features.eval()
        prompts = self._processor(text=list(FASHION_VOCABULARY), return_tensors="pt")
        with torch.inference_mode():
            self._queries = self._owl.owlvit.text_projection(self._owl.owlvit.text_model(**prompts).pooler_output)

    def _detect(self, pixels: torch.Tensor) -> None:
        """With the vocabulary embedded once, which the stock pipeline would do for every photo."""
        grid = self._owl.image_embedder(pixels)[0]
        self._owl.class_predictor(grid.flatten(1, 2), self._queries[None])
        self._owl.box_predictor(grid.flatten(1, 2), grid)

    @torch.inference_mode()
    def cost(self, photos: Sequence[Image.Image], titles: Sequence[str]) -> Cost:
        """Each model at the better of two batch sizes."""
        pixels = self._processor(images=list(photos), return_tensors="pt")["pixel_values"]
        crops, tokens = torch.rand(PATCHES_A_PRODUCT, 3, 224, 224), self._tokenizer(list(titles), padding=True)

        def each(model: Callable[[torch.Tensor], object], inputs: torch.Tensor, *sizes: int) -> float:
            def run(size: int) -> None:
                for batch in inputs.split(size):
                    model(batch)

            model(inputs[:1])
            return min(seconds_of(partial(run, size)) for size in sizes) / len(inputs)

        return Cost(
            detector=each(self._detect, pixels, 1, 4),
            boxes=BOXES_A_PHOTO * each(self._resnet, crops, 6, 30),
            title=each(self._bert, torch.tensor(tokens["input_ids"]), 16, 64),
            patches=PATCHES_A_PRODUCT * each(self._alexnet, crops.repeat(2, 1, 1, 1), 12, 60),
        )
