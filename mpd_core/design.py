"""Which main-product model some weights belong to, and how it is trained. Needs no torch."""

from dataclasses import dataclass, replace
from typing import Literal

Preset = Literal["default", "paper"]
Network = Literal["contrastive", "ng", "icfs", "pcfs", "pdfs"]
Language = Literal["english", "multilingual"]


@dataclass(frozen=True)
class Design:
    """`bert` and `fine_tuned` belong to the paper's preset."""

    preset: Preset = "default"
    network: Network = "pdfs"
    bert: Language = "multilingual"
    fine_tuned: bool = False

    def __str__(self) -> str:
        if self.preset == "default":
            return self.network
        return f"{self.network} (paper, {self.bert}, {'fine-tuned' if self.fine_tuned else 'frozen'})"


@dataclass(frozen=True)
class Recipe:
    """`validation_share` of the labelled products choose the epoch; `untitled_share` are shown without a title."""

    epochs: int
    batch: int
    rate: float
    text_rate: float
    validation_share: float = 0.15
    untitled_share: float = 0
    ranking_weight: float = 0
    weight_decay: float = 0
    one_cycle: bool = False


FROM_SCRATCH = Recipe(epochs=4, batch=32, rate=3e-3, text_rate=0, ranking_weight=0.1, weight_decay=0.05, one_cycle=True)
_ADAPTING = replace(FROM_SCRATCH, epochs=15, batch=8, rate=5e-4, text_rate=2e-4, untitled_share=0.2)
_PAPER = Recipe(epochs=25, batch=6, rate=1e-4, text_rate=3e-6, validation_share=0.05)


def recipe_for(design: Design) -> Recipe:
    """How a design learns from a user's labels."""
    if design.preset == "default":
        return _ADAPTING
    return replace(_PAPER, epochs=35, batch=32) if design.network == "contrastive" else _PAPER
