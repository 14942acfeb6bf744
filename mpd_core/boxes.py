"""Geometry of boxes, given as rows of (x0, y0, x1, y1) fractions of a photo."""

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.ops import box_area

SMALLEST_FRAME = 0.22


def shares_inside(boxes: Tensor, others: Tensor) -> Tensor:
    """The share of each box that lies in each of the others."""
    sides = torch.minimum(boxes[:, None, 2:], others[:, 2:]) - torch.maximum(boxes[:, None, :2], others[:, :2])
    shares: Tensor = sides.clamp(min=0).prod(-1) / box_area(boxes)[:, None].clamp(min=1e-9)
    return shares


def hull(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, :2].amin(0), boxes[:, 2:].amax(0)])


def middle_of(boxes: Tensor) -> Tensor:
    """The part of a box that is nearly sure to be the thing in it."""
    return boxes.lerp(boxes.roll(2, dims=1), 0.2)


def frame_size(box: Tensor, margin: float, shape: float) -> Tensor:
    """The width and height, in the ratio `shape` to one, of a frame that is `margin` times as large as the box."""
    unit = box.new_tensor([shape, 1])
    return (unit * max(float(((box[2:] - box[:2]) / unit).max()) * margin, SMALLEST_FRAME)).clamp(max=1)


def spans(edges: Tensor, cells: int) -> Tensor:
    """How much of each of `cells` equal steps from 0 to 1 lies between consecutive edges."""
    reached = (edges[..., None] * cells - torch.arange(cells, device=edges.device)).clamp(0, 1)
    return reached.diff(dim=-2)


def box_masks(boxes: Tensor, rows: int, columns: int) -> Tensor:
    """The share of each cell of a grid that each box covers, as (boxes, rows, columns)."""
    return spans(boxes[:, 1::2], rows).mT * spans(boxes[:, 0::2], columns)


def map_within(values: Tensor, box: Tensor, rows: int, columns: int) -> Tensor:
    """The part of a photo's (rows, columns) map that lies in a box, on a grid of its own."""
    across, down = (
        normalize(spans(torch.linspace(box[axis], box[axis + 2], cells + 1), values.shape[1 - axis]), p=1)
        for axis, cells in enumerate((columns, rows))
    )
    return down @ values @ across.T
