"""The task that fits weights to a user's labels."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from statistics import mean

import torch
from torch import nn

from mpd_core.design import FROM_SCRATCH, Recipe, recipe_for
from mpd_core.metrics import LabelledGallery
from mpd_core.model import DefaultModel, GalleryModel, Reading
from mpd_core.training import train_epochs
from pipelines.batches import batches
from pipelines.models.backbones import Backbones, PaperBackbones
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.storage import load_backbones, load_model, new_model, read_part, save_weights
from pipelines.models.weights import MODEL, Description, Weights
from pipelines.progress import Tick
from pipelines.workers.evaluate import evaluate
from pipelines.workers.galleries import GALLERIES_AT_ONCE, labelled_photos, read_galleries
from pipelines.workers.jobs import Example, Training


def train(device: torch.device, job: Training) -> Generator[Tick, None, tuple[float, float]]:
    """Write the new weights, and return their product accuracy and their rival's on the held-out products."""
    torch.manual_seed(0)
    yield from _fit(device, job)
    compared = {"new": Weights(job.output), "rival": job.rival}
    marks = yield from evaluate(device, job.workspace, compared, {"held out": job.held_out})
    new, rival = (mean(float(each.right) for each in marks["held out", name, True]) for name in compared)
    return new, rival


def _fit(device: torch.device, job: Training) -> Generator[Tick, None, None]:
    backbones, model, recipe, learned = _start(device, job)
    recipe = replace(recipe, epochs=job.epochs or recipe.epochs)
    examples = [*job.train, *job.validation]
    galleries = yield from _galleries(job, backbones, examples)

    tuned, text_part = list[nn.Module](), model.title_reader if isinstance(model, DefaultModel) else None
    if isinstance(backbones, PaperBackbones) and job.design.fine_tuned:
        tuned, text_part = [backbones], backbones.text
    for _ in train_epochs(model, galleries[: len(job.train)], galleries[len(job.train) :], recipe, tuned, text_part):
        yield Tick("training", 1, recipe.epochs)
    description = Description(design=job.design, learned=sorted({*learned, *(each.key for each in examples)}))
    save_weights(job.output, description, model, backbones)


def _start(device: torch.device, job: Training) -> tuple[Backbones, GalleryModel, Recipe, list[str]]:
    """The default preset goes on from the weights in use, or the shipped ones. The paper's starts afresh."""
    recipe, model = recipe_for(job.design), new_model(job.design).to(device)
    if job.design.preset == "paper":
        return PaperBackbones(job.design, device), model, recipe, []
    for weights in (job.rival, SHIPPED_WEIGHTS):
        if (description := weights.describe()).design == job.design:
            return load_backbones(weights, device), load_model(weights, device), recipe, description.learned
    assert isinstance(model, DefaultModel)
    for part in ("title_reader", "edge_fitter"):
        model.get_submodule(part).load_state_dict(read_part(SHIPPED_WEIGHTS, f"{MODEL}{part}."))
    return load_backbones(SHIPPED_WEIGHTS, device), model, replace(recipe, rate=FROM_SCRATCH.rate), []


def _galleries(
    job: Training, backbones: Backbones, examples: Sequence[Example]
) -> Generator[Tick, None, list[LabelledGallery]]:
    def read_anew(example: Example) -> Reading:
        return read_galleries(backbones, job.workspace, [example.gallery])[0]

    if job.design.fine_tuned:
        return [LabelledGallery(labelled_photos(example), partial(read_anew, example)) for example in examples]
    galleries = []
    for some in batches(examples, GALLERIES_AT_ONCE):
        with torch.no_grad():
            readings = read_galleries(backbones, job.workspace, [example.gallery for example in some])
        for example, reading in zip(some, readings, strict=True):
            kept = partial(Reading, [rows.half().cpu() for rows in reading.photos], reading.title.half().cpu())
            galleries.append(LabelledGallery(labelled_photos(example), kept))
        yield Tick("reading", len(some), len(examples))
    return galleries
