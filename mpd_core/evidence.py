"""What the pixels and geometry say about each box. Nothing here depends on the detector that proposed it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.ops import box_iou

from mpd_core.boxes import box_masks, middle_of, shares_inside, spans
from mpd_core.garments import FEATURED, GRAPHIC, TOKEN_WIDTH, GarmentHead, Garments, find_garments
from mpd_core.kinds import FAMILIES, KINDS, best_of_families, with_families

CHANNELS = len(KINDS) + len(FAMILIES)
# A box is read as 3 × 3 cells and a ring around them, which shows whether the garment goes on outside.
CELL_EDGES = (-0.25, 0.0, 1 / 3, 2 / 3, 1.0, 1.25)
WHOLE_BOX_MEASURES = 7
FIT_MEASURES = WHOLE_BOX_MEASURES + (len(CELL_EDGES) - 1) ** 2
# After the kinds' and families' maps: the featured thing, the foreground, and the two of `_likeness`.
GENERAL_MAPS = 4
PLAIN_WIDTH = 13
COLOUR_REACH = 0.25
HEADS = 2


class Evidence(NamedTuple):
    """`fit` is (boxes, measures, maps) with the soft IoU first, and `plain` is geometry and colour."""

    appearance: Tensor
    fit: Tensor
    plain: Tensor
    graphic: Tensor

    @classmethod
    def of_rows(cls, rows: Tensor) -> "Evidence":
        appearance, fit, plain, graphic = rows.tensor_split([TOKEN_WIDTH, -PLAIN_WIDTH - 1, -1], dim=-1)
        return cls(appearance, fit.unflatten(-1, (FIT_MEASURES, -1)), plain, graphic)

    def own_family(self) -> Tensor:
        """A distribution over the families whose maps each box fits best, with zeros in the kinds' places."""
        is_kind = torch.arange(CHANNELS, device=self.fit.device) < len(KINDS)
        return (20 * self.fit[:, 0, :CHANNELS]).masked_fill(is_kind, -torch.inf).softmax(-1)

    def rows(self) -> Tensor:
        return torch.cat([part.flatten(1) for part in self], dim=1)


class PhotoReader(nn.Module):
    """The trained parts that look at one photo, with no title and no gallery."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.ModuleList(GarmentHead() for _ in range(HEADS))
        self.foreground_probe = nn.Linear(TOKEN_WIDTH, 1)

    def garments(self, tokens: Tensor) -> list[Garments]:
        return find_garments([head for head in self.heads if isinstance(head, GarmentHead)], tokens)

    @torch.no_grad()
    def foreground(self, tokens: Tensor) -> Tensor:
        """The probability that each token shows a product, not a backdrop or a person."""
        logits: Tensor = self.foreground_probe(tokens)
        return logits[..., 0].sigmoid()

    def evidence(
        self, tokens: Tensor, colours: Tensor, boxes: Sequence[Tensor], garments: Sequence[Garments]
    ) -> list[Tensor]:
        """Each photo's evidence, from a batch of token grids, each token's mean colour and each photo's boxes."""
        seen = (tokens, colours.to(tokens), garments, self.foreground(tokens))
        return [box_evidence(*photo) for photo in zip(*seen, (each.to(tokens) for each in boxes), strict=True)]


def _likeness(tokens: Tensor, colours: Tensor, middles: Tensor) -> Tensor:
    """How much each token resembles the middle of each box, in features and in colour, as (boxes, tokens, 2).

    A box around part of a garment, or around two, shows here even if the garment is of a kind never trained on.
    """
    features = normalize(tokens - tokens.mean(0))
    by_features = (normalize(middles @ features) @ features.T).clamp(min=0)
    by_colour = torch.exp(-(torch.cdist(middles @ colours, colours) / COLOUR_REACH).square())
    return torch.stack([by_features, by_colour], dim=-1)


def _agreement(garments: Garments, boxes: Tensor) -> Tensor:
    """How each box lies against the head's own box for each map, as (boxes, 4, maps)."""
    found = garments.boxes[:GRAPHIC]
    iou = box_iou(boxes, found).nan_to_num()
    measures = [iou, shares_inside(boxes, found), shares_inside(found, boxes).T, torch.ones_like(iou)]
    weighed = torch.stack(measures, dim=1) * garments.presence[:GRAPHIC]
    kinds, featured = weighed[..., :FEATURED], weighed[..., FEATURED:]
    return nn.functional.pad(torch.cat([kinds, best_of_families(kinds), featured], dim=-1), (0, GENERAL_MAPS - 1))


def box_evidence(tokens: Tensor, colours: Tensor, garments: Garments, foreground: Tensor, boxes: Tensor) -> Tensor:
    """A row of `Evidence` for each box of one photo."""
    rows, columns = tokens.shape[:2]
    tokens, colours = tokens.flatten(0, 1), colours.flatten(0, 1)
    middles = normalize(box_masks(middle_of(boxes), rows, columns).flatten(1), p=1)
    maps = [with_families(garments.maps[..., :FEATURED]), garments.maps[..., FEATURED, None], foreground[..., None]]
    shared = torch.cat(maps, dim=-1).flatten(0, 1)
    heat = torch.cat([shared.expand(len(boxes), -1, -1), _likeness(tokens, colours, middles)], dim=-1)
    masks = box_masks(boxes, rows, columns).flatten(1)[:, None]
    area = masks.sum(2, keepdim=True).clamp(min=1e-4)

    inside, everywhere = masks @ heat, heat.sum(1, keepdim=True) + 0.25
    overlap = [inside / (area + everywhere - inside), inside / area, inside / everywhere]

    start, size = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    edges = start[..., None] + size[..., None] * boxes.new_tensor(CELL_EDGES)
    across, down = spans(edges[:, 0], columns), spans(edges[:, 1], rows)
    cell_masks = torch.einsum("nir,njc->nijrc", down, across).flatten(3).flatten(1, 2)
    cells = cell_masks @ heat / cell_masks.sum(2, keepdim=True).clamp(min=1e-3)

    geometry = [boxes, size, size.clamp(min=1e-3).log() / 3, (start + size / 2 - 0.5).abs()]
    return Evidence(
        appearance=(masks / area)[:, 0] @ tokens,
        fit=torch.cat([*overlap, _agreement(garments, boxes), cells], dim=1),
        plain=torch.cat([*geometry, 2 * middles @ colours - 1], dim=1),
        graphic=garments.presence[GRAPHIC].expand(len(boxes), 1),
    ).rows()
