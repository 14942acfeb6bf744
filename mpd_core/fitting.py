"""The training loop, and fitting the parts that read a photo or a title on frozen backbones' outputs."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize
from torchvision.ops import generalized_box_iou_loss

from mpd_core.boxes import box_masks, middle_of
from mpd_core.design import FROM_SCRATCH, Recipe
from mpd_core.edges import EdgeFitter
from mpd_core.garments import TOKEN_GRID, GarmentHead
from mpd_core.titles import TitleReader


def epochs_of(
    module: nn.Module,
    loss_of: Callable[[list[int]], Tensor],
    examples: int,
    recipe: Recipe,
    text_part: nn.Module | None = None,
    validate: Callable[[], float] | None = None,
) -> Iterator[int]:
    """Adam over shuffled batches of example indices, yielding after each epoch. The best validated one is kept."""
    text = list(text_part.parameters()) if text_part else []
    rest = [each for each in module.parameters() if not any(each is other for other in text)]
    groups = [{"params": rest, "lr": recipe.rate}, {"params": text, "lr": recipe.text_rate}]
    optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    steps, rates = recipe.epochs * -(-examples // recipe.batch), [recipe.rate, recipe.text_rate]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps + 1) if recipe.one_cycle else None
    best, snapshot = -1.0, module.state_dict()
    for epoch in range(recipe.epochs):
        module.train()
        for indices in torch.randperm(examples).split(recipe.batch):
            optimiser.zero_grad()
            loss_of(indices.tolist()).backward()
            optimiser.step()
            if schedule:
                schedule.step()
        module.eval()
        if validate and (score := validate()) >= best:
            best, snapshot = score, copy.deepcopy(module.state_dict())
        yield epoch
    module.load_state_dict(snapshot)


def _fit(module: nn.Module, loss_of: Callable[[list[int]], Tensor], examples: int, batch: int, epochs: int) -> None:
    list(epochs_of(module, loss_of, examples, replace(FROM_SCRATCH, batch=batch, epochs=epochs)))


def _map_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """`targets` has NaN where the labels do not say."""
    return binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weight=(~targets.isnan()).float())


@dataclass(frozen=True)
class HeadTargets:
    """One photo's maps, as (rows, columns, MAPS), and its boxes with the index of each one's map."""

    maps: Tensor
    boxes: Tensor
    map_of_box: Tensor


def fit_garment_head(head: GarmentHead, tokens: Sequence[Tensor], targets: Sequence[HeadTargets], epochs: int) -> None:
    def loss_of(indices: list[int]) -> Tensor:
        batch, wanted = torch.stack([tokens[index] for index in indices]).float(), [targets[index] for index in indices]
        # Dropping whole channels of a photo's tokens keeps the head from learning photos by heart.
        features = head(batch * nn.functional.dropout(torch.ones_like(batch[:, :1, :1]), 0.15))
        boxes, maps = torch.cat([each.boxes for each in wanted]), torch.cat([each.map_of_box for each in wanted])
        photos = torch.repeat_interleave(torch.tensor([len(each.boxes) for each in wanted]))
        nearness = (box_masks(middle_of(boxes), *TOKEN_GRID) + 0.2 * box_masks(boxes, *TOKEN_GRID)).flatten(1)
        voters = torch.multinomial(normalize(nearness, p=1) + 1e-9, 16, replacement=True)
        seen = features.flatten(1, 2)[photos[:, None], voters]
        votes = head.boxes(seen, head.centres.flatten(0, 1)[voters], maps[:, None])
        box_loss = generalized_box_iou_loss(votes, boxes[:, None].expand_as(votes), "sum") / max(1, voters.numel())
        map_loss = _map_loss(head.inside(features), torch.stack([each.maps for each in wanted]).float())
        return torch.add(box_loss, map_loss, alpha=15)

    _fit(head, loss_of, len(tokens), 8, epochs)


def fit_probe(probe: nn.Module, tokens: Sequence[Tensor], targets: Sequence[Tensor], epochs: int) -> None:
    def loss_of(indices: list[int]) -> Tensor:
        logits = probe(torch.stack([tokens[index] for index in indices]).float())
        return _map_loss(logits, torch.stack([targets[index] for index in indices]))

    _fit(probe, loss_of, len(tokens), 16, epochs)


def fit_edge_fitter(fitter: EdgeFitter, boxes: Tensor, rows: Tensor, truth: Tensor, epochs: int = 12) -> None:
    def loss_of(indices: list[int]) -> Tensor:
        loss: Tensor = generalized_box_iou_loss(fitter(boxes[indices], rows[indices], trust=1), truth[indices], "mean")
        return loss

    _fit(fitter, loss_of, len(boxes), 128, epochs)


def fit_title_reader(reader: TitleReader, titles: Sequence[Tensor], kinds: Tensor, epochs: int = 8) -> None:
    def loss_of(indices: list[int]) -> Tensor:
        return cross_entropy(reader([titles[index] for index in indices]), kinds[indices], label_smoothing=0.02)

    _fit(reader, loss_of, len(titles), 64, epochs)
