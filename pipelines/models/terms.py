"""Prompts, as the image-text model embeds them. `python -m pipelines.models.terms` remakes the shipped ones."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from attr_core.vocabulary import vocabulary
from pipelines.models.hub import model_folder
from pipelines.models.names import IMAGE_TEXT_MODEL
from pipelines.models.pretrained import load_pretrained

# Embedding the vocabulary takes most of a minute on a CPU, so the default model's result ships.
SHIPPED_PROMPTS = Path(str(files("attr_core") / "prompts.safetensors"))


def embed_prompts(model: str, prompts: Sequence[str], device: torch.device) -> Tensor:
    """A unit vector for each."""
    known = load_file(SHIPPED_PROMPTS) if model == IMAGE_TEXT_MODEL else {}
    if missing := [prompt for prompt in prompts if prompt not in known]:
        known |= run_text_model(model, missing, device)
    return torch.stack([known[prompt] for prompt in prompts]).float()


@torch.no_grad()
def run_text_model(model: str, prompts: Sequence[str], device: torch.device) -> dict[str, Tensor]:
    text = load_pretrained(transformers.AutoModel, model, torch.device("cpu")).text_model.to(device)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(model_folder(model))
    # SigLIP reads the last position, and was trained on lower case that is padded to the full length.
    options = {"padding": "max_length", "truncation": True, "max_length": text.config.max_position_embeddings}
    ids = tokenizer([prompt.lower() for prompt in prompts], return_tensors="pt", **options)["input_ids"].to(device)
    vectors = torch.cat([text(some).pooler_output for some in ids.split(32)])
    return {prompt: each.clone() for prompt, each in zip(prompts, normalize(vectors).half().cpu(), strict=True)}


if __name__ == "__main__":
    every_prompt = [term.prompt for term in vocabulary()]
    save_file(run_text_model(IMAGE_TEXT_MODEL, every_prompt, torch.device("cpu")), SHIPPED_PROMPTS)
