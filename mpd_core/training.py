"""Fitting a gallery model to labelled galleries."""

from collections.abc import Iterator, Sequence
from statistics import mean

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from mpd_core.design import Recipe
from mpd_core.fitting import epochs_of
from mpd_core.metrics import LabelledGallery, LabelledPhoto, mark
from mpd_core.model import GalleryModel
from mpd_core.networks import GraphNetwork

# One box around a whole pair or set is right too, but a box for each part is better.
HULL_MERIT = 0.75


def box_targets(photo: LabelledPhoto) -> Tensor:
    """How much each box deserves to be main: more the tighter it is."""
    of_part, of_hull = (((iou - 0.35) / 0.45).clamp(0, 1) for iou in photo.overlaps())
    return torch.maximum(of_part, HULL_MERIT * of_hull)


def _ranking_loss(logits: Tensor, targets: list[Tensor]) -> Tensor:
    """A photo's best box is always chosen, so its boxes should also be in the right order."""
    by_photo = pad_sequence(list(logits.split([len(each) for each in targets])), batch_first=True, padding_value=-1e4)
    wanted = pad_sequence(targets, batch_first=True).to(logits) ** 2
    return cross_entropy(by_photo, wanted / wanted.sum(1, keepdim=True).clamp(min=0.25))


def train_epochs(
    model: GalleryModel,
    train: Sequence[LabelledGallery],
    validation: Sequence[LabelledGallery],
    recipe: Recipe,
    backbones: Sequence[nn.Module] = (),
    text_part: nn.Module | None = None,
) -> Iterator[int]:
    """Yields after each epoch, and leaves the model and any `backbones` as they were after the best one."""
    targets_of = [[box_targets(photo) for photo in each.photos if photo.truth is not None] for each in train]

    def loss_of(indices: list[int]) -> Tensor:
        readings = [train[index].read() for index in indices]
        logits = model([each.untitled() if torch.rand(()) < recipe.untitled_share else each for each in readings])
        photos = [photo for index in indices for photo in train[index].photos]
        logits = logits[torch.cat([torch.full([len(photo.boxes)], photo.truth is not None) for photo in photos])]
        targets = [photo for index in indices for photo in targets_of[index]]
        loss = model.network.loss(logits, torch.cat(targets).to(logits))
        if recipe.ranking_weight and isinstance(model.network, GraphNetwork):
            return loss + recipe.ranking_weight * _ranking_loss(logits, targets)
        return loss

    trained = nn.ModuleList([model, *backbones])
    return epochs_of(trained, loss_of, len(train), recipe, text_part, lambda: product_accuracy(model, validation))


@torch.no_grad()
def product_accuracy(model: GalleryModel, galleries: Sequence[LabelledGallery]) -> float:
    """The share of galleries in which every photo is right."""
    decisions = (model.decide([photo.boxes for photo in each.photos], each.read()) for each in galleries)
    return mean(float(mark(each.photos, decision).right) for each, decision in zip(galleries, decisions, strict=True))
