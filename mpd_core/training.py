"""Fitting the model's parts, one after another, on frozen backbones' outputs."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import box_area, box_iou

from mpd_core.decision import choose_main, intersections, photo_is_right
from mpd_core.model import MainProductModel
from mpd_core.titles import TitleReader


@dataclass(frozen=True)
class LabelledPhoto:
    evidence: Tensor
    boxes: Tensor
    truth: Tensor | None
    targets: Tensor


@dataclass(frozen=True)
class LabelledGallery:
    photos: list[LabelledPhoto]
    title: Tensor


def box_targets(boxes: Tensor, truth: Tensor | None, paired: bool) -> Tensor:
    """How much each box deserves to be main: more the tighter it is. Either shoe of a pair counts."""
    if truth is None:
        return torch.zeros(len(boxes))
    iou = box_iou(boxes, truth[None])[:, 0]
    targets: Tensor = ((iou - 0.35) / 0.45).clamp(0, 1)
    if paired:
        inside = intersections(boxes, truth[None])[:, 0] >= 0.7 * box_area(boxes)
        spans = ((boxes[:, 2:] - boxes[:, :2]) / (truth[2:] - truth[:2])).amax(1) >= 0.55
        targets = torch.where(inside & spans & (iou >= 0.12), targets.clamp(min=0.75), targets)
    return targets


def _fit(
    module: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    batch: int,
    epochs: int,
    validate: Callable[[], float] | None = None,
) -> None:
    """AdamW over shuffled batches of example indices. With `validate`, the best epoch's weights are kept."""
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * -(-examples // batch))
    best, snapshot = -1.0, module.state_dict()
    for _ in range(epochs):
        module.train()
        for indices in torch.randperm(examples).split(batch):
            optimiser.zero_grad()
            torch.autograd.backward(loss_of(indices))
            optimiser.step()
            schedule.step()
        module.eval()
        if validate and (score := validate()) >= best:
            best, snapshot = score, copy.deepcopy(module.state_dict())
    module.load_state_dict(snapshot)


def fit_token_head(head: nn.Module, tokens: Sequence[Tensor], targets: Tensor, epochs: int) -> None:
    """`targets` is (photos, rows, columns, outputs), with NaN where the labels do not say."""

    def loss_of(indices: Tensor) -> Tensor:
        logits = head(torch.stack([tokens[index] for index in indices.tolist()]).float())
        wanted = targets[indices].float()
        return binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), weight=(~wanted.isnan()).float())

    _fit(head, loss_of, len(tokens), 16, epochs)


def fit_title_reader(reader: TitleReader, titles: Sequence[Tensor], kinds: Tensor, epochs: int = 8) -> None:
    def loss_of(indices: Tensor) -> Tensor:
        return cross_entropy(
            reader([titles[index] for index in indices.tolist()]), kinds[indices], label_smoothing=0.02
        )

    _fit(reader, loss_of, len(titles), 64, epochs)


def _ranking_loss(logits: Tensor, targets: list[Tensor]) -> Tensor:
    """Only a photo's best box is chosen, so its boxes should also be in the right order."""
    by_photo = pad_sequence(list(logits.split([len(each) for each in targets])), batch_first=True, padding_value=-1e4)
    wanted = pad_sequence(targets, batch_first=True) ** 2
    return cross_entropy(by_photo, wanted / wanted.sum(1, keepdim=True).clamp(min=0.25))


def fit_scorer(
    model: MainProductModel, train: Sequence[LabelledGallery], validation: Sequence[LabelledGallery], epochs: int = 3
) -> None:
    def loss_of(indices: Tensor) -> Tensor:
        galleries = [train[index] for index in indices.tolist()]
        with torch.no_grad():
            # Dropout stays on in the title reader: it has seen these titles, and will be less sure of real ones.
            titles = model.title_reader.train().kinds([gallery.title for gallery in galleries])
        evidence = [torch.cat([photo.evidence for photo in gallery.photos]).float() for gallery in galleries]
        targets = [photo.targets for gallery in galleries for photo in gallery.photos]
        logits = torch.cat(model.scorer(evidence, titles))
        return binary_cross_entropy_with_logits(logits, torch.cat(targets)) + 0.1 * _ranking_loss(logits, targets)

    _fit(model.scorer, loss_of, len(train), 32, epochs, lambda: product_accuracy(model, validation))


def product_accuracy(model: MainProductModel, galleries: Sequence[LabelledGallery]) -> float:
    """The share of galleries in which every photo is right."""
    model.eval()

    def is_right(gallery: LabelledGallery) -> bool:
        scores = model.score_gallery([photo.evidence.float() for photo in gallery.photos], gallery.title)
        chosen = choose_main([photo.boxes for photo in gallery.photos], scores)
        return all(photo_is_right(p.boxes[main], p.truth) for p, main in zip(gallery.photos, chosen, strict=True))

    return mean(float(is_right(gallery)) for gallery in galleries)
