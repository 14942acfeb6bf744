"""What the pixels and geometry say about each box. Nothing here depends on the detector that proposed it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mpd_core.kinds import FAMILIES, KINDS, with_families

TOKEN_GRID = (20, 15)
TOKEN_WIDTH = 384
CHANNELS = len(KINDS) + len(FAMILIES)
# A box is read as 3 × 3 cells and a ring around them, which shows whether the garment goes on outside.
CELL_EDGES = (-0.25, 0.0, 1 / 3, 2 / 3, 1.0, 1.25)
FIT_MEASURES = 3 + (len(CELL_EDGES) - 1) ** 2
GEOMETRY_WIDTH = 10
# After the kinds' and families' maps: the foreground, and the two of `_likeness`.
GENERAL_MAPS = 3
COLOUR_REACH = 0.25


class GarmentMap(nn.Module):
    """Logits, for each of the backbone's tokens, that it lies in the box of a product of each kind."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Linear(TOKEN_WIDTH, width), nn.GELU(), nn.Dropout(0.2))
        self.neighbourhood = nn.Conv2d(width, len(KINDS), 3, padding=1, padding_mode="replicate")

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.neighbourhood(self.token(tokens).permute(0, 3, 1, 2))
        return logits.permute(0, 2, 3, 1)


def _spans(edges: Tensor, cells: int) -> Tensor:
    """How much of each of `cells` equal steps from 0 to 1 lies between consecutive edges."""
    reached = (edges[..., None] * cells - torch.arange(cells, device=edges.device)).clamp(0, 1)
    return reached.diff(dim=-2)


def box_masks(boxes: Tensor, rows: int, columns: int) -> Tensor:
    """The share of each token that each box covers, as (boxes, rows, columns)."""
    return _spans(boxes[:, 1::2], rows).mT * _spans(boxes[:, 0::2], columns)


def middle_of(boxes: Tensor) -> Tensor:
    """The part of a box that is nearly sure to be the thing in it."""
    return boxes.lerp(boxes.roll(2, dims=1), 0.2)


def _likeness(tokens: Tensor, colours: Tensor, boxes: Tensor) -> Tensor:
    """How much each token resembles the middle of each box, in features and in colour, as (boxes, tokens, 2).

    A box around part of a garment, or around two, shows here even if the garment is of a kind never trained on.
    """
    middles = box_masks(middle_of(boxes), *tokens.shape[:2]).flatten(1)
    middles = middles / middles.sum(1, keepdim=True).clamp(min=1e-6)
    features, colours = normalize(tokens.flatten(0, 1) - tokens.mean((0, 1))), colours.flatten(0, 1)
    by_features = (normalize(middles @ features) @ features.T).clamp(min=0)
    by_colour = torch.exp(-(torch.cdist(middles @ colours, colours) / COLOUR_REACH).square())
    return torch.stack([by_features, by_colour], dim=-1)


def box_evidence(tokens: Tensor, colours: Tensor, kinds: Tensor, foreground: Tensor, boxes: Tensor) -> Tensor:
    """A row for each box of one photo: its mean token, its fit to each map, and its geometry."""
    rows, columns = tokens.shape[:2]
    shared = torch.cat([with_families(kinds), foreground[..., None]], dim=-1).flatten(0, 1)
    heat = torch.cat([shared.expand(len(boxes), -1, -1), _likeness(tokens, colours, boxes)], dim=-1)
    masks = box_masks(boxes, rows, columns).flatten(1)[:, None]
    area = masks.sum(2, keepdim=True).clamp(min=1e-4)
    appearance = (masks / area)[:, 0] @ tokens.flatten(0, 1)

    inside, everywhere = masks @ heat, heat.sum(1, keepdim=True) + 0.25
    overlap = [inside / (area + everywhere - inside), inside / area, inside / everywhere]

    start, size = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    edges = start[..., None] + size[..., None] * boxes.new_tensor(CELL_EDGES)
    across, down = _spans(edges[:, 0], columns), _spans(edges[:, 1], rows)
    cell_masks = torch.einsum("nir,njc->nijrc", down, across).flatten(3).flatten(1, 2)
    cells = cell_masks @ heat / cell_masks.sum(2, keepdim=True).clamp(min=1e-3)

    geometry = torch.cat([boxes, size, size.clamp(min=1e-3).log() / 3, (start + size / 2 - 0.5).abs()], dim=1)
    return torch.cat([appearance, torch.cat([*overlap, cells], dim=1).flatten(1), geometry], dim=1)


def split_evidence(evidence: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Appearance, fit and geometry. Fit is (..., measures, maps), with the soft IoU first."""
    appearance, fit, geometry = evidence.tensor_split([TOKEN_WIDTH, -GEOMETRY_WIDTH], dim=-1)
    return appearance, fit.unflatten(-1, (FIT_MEASURES, -1)), geometry
