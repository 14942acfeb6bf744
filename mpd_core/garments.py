"""A small head on the backbone's tokens that says where a photo shows each kind of product."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d
from torchvision.ops import box_area, box_iou, nms

from mpd_core.detection import LEAST_AREA, Proposals
from mpd_core.kinds import KINDS

TOKEN_GRID = (20, 15)
TOKEN_WIDTH = 384
# After the kinds: whatever the photo was framed to show, and charts, logos and other graphics.
MAPS = (*KINDS, "featured", "graphic")
FEATURED, GRAPHIC = len(KINDS), len(KINDS) + 1

VOTERS = 24
LEAST_PRESENCE = 0.15
SAME_BOX_IOU = 0.85
# Puts the head's scores on the detector's scale.
FULL_SCORE = 0.2
# The loosest at which no main box changed on the held-out photos of the training shop.
SURE_PRESENCE, SURE_AGREEMENT, SURE_AREA = 0.5, 0.86, 0.05


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.around = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, grid: Tensor) -> Tensor:
        mixed: Tensor = self.mix(self.around(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return grid + mixed


class GarmentHead(nn.Module):
    """For each token and each of `MAPS`: a logit that the token lies in such a thing's box, and that box."""

    def __init__(self, width: int = 112) -> None:
        super().__init__()
        rows, columns = ((torch.arange(cells) + 0.5) / cells for cells in TOKEN_GRID)
        self.centres = nn.Buffer(torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1), persistent=False)
        self.token = nn.Linear(TOKEN_WIDTH, width)
        self.place = nn.Linear(2, width)
        self.near = _Block(width)
        self.norm = nn.LayerNorm(width)
        self.query_and_key = nn.Linear(width, 64)
        self.value = nn.Linear(width, width)
        self.far = nn.Sequential(_Block(width), _Block(width), nn.LayerNorm(width))
        self.inside = nn.Linear(width, len(MAPS))
        # Rare kinds learn most of their boxes from the shared output.
        self.shared_box = nn.Linear(width, 4)
        self.own_box = nn.Parameter(torch.zeros(len(MAPS), width, 4))
        nn.init.constant_(self.inside.bias, -3)
        nn.init.zeros_(self.shared_box.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        """Features for `inside` and `boxes`, as (photos, rows, columns, width)."""
        grid = self.near(self.token(tokens) + self.place(6 * self.centres - 3))
        flat = self.norm(grid).flatten(1, 2)
        query, key = self.query_and_key(flat).chunk(2, dim=-1)
        gathered = (query @ key.mT / key.shape[-1] ** 0.5).softmax(-1) @ self.value(flat)
        features: Tensor = self.far(grid + gathered.view_as(grid))
        return features

    def boxes(self, features: Tensor, centres: Tensor, maps: Tensor) -> Tensor:
        """The box that each token, given by its features and centre, sees in the map that it is asked about."""
        every_map = torch.einsum("...w,mwc->...mc", features, self.own_box)
        own = every_map.take_along_dim(maps[..., None, None], dim=-2)[..., 0, :]
        offset, log_size = ((self.shared_box(features) + own) / 3).chunk(2, dim=-1)
        size = (log_size - 1).clamp(-5, 0.5).exp()
        centre = centres + offset * (size + 0.05)
        return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


@dataclass(frozen=True)
class Garments:
    """One photo: `maps` is (rows, columns, MAPS); each map has a box, and the probability that it is really there.

    `agreement` is, for each map, the IoU of the first head's own box with the last's.
    """

    maps: Tensor
    boxes: Tensor
    presence: Tensor
    agreement: Tensor

    def is_sure(self) -> bool:
        """Whether the heads draw nearly the same box around all that they see, and none of it is small."""
        seen = self.presence[:GRAPHIC] >= SURE_PRESENCE
        fits = (self.agreement[:GRAPHIC] >= SURE_AGREEMENT) & (box_area(self.boxes[:GRAPHIC]) >= SURE_AREA)
        return bool(seen[:FEATURED].any() and fits[seen].all())

    def proposals(self) -> Proposals:
        boxes, presence = self.boxes[:GRAPHIC].cpu(), self.presence[:GRAPHIC].cpu()
        seen = ((presence >= LEAST_PRESENCE) & (box_area(boxes) > LEAST_AREA)).nonzero()[:, 0]
        # Of two equal boxes, the one with a kind stays.
        kept = seen[nms(boxes[seen], presence[seen] - (seen == FEATURED).float(), SAME_BOX_IOU)]
        return Proposals(boxes[kept], FULL_SCORE * presence[kept], [MAPS[index] for index in kept.tolist()])


@torch.no_grad()
def find_garments(heads: Sequence[GarmentHead], tokens: Tensor) -> list[Garments]:
    """The heads' mean opinion of each photo. A map's box is what its surest tokens agree on."""
    features = [head(tokens) for head in heads]
    maps = torch.stack([head.inside(each) for head, each in zip(heads, features, strict=True)]).sigmoid().mean(0)
    by_map = maps.permute(0, 3, 1, 2)
    # Tokens in the middle of a thing see all of its edges.
    weights, voters = (by_map * avg_pool2d(by_map, 3, 1, 1)).flatten(2).topk(VOTERS)
    photos = torch.arange(len(tokens), device=tokens.device)[:, None, None]
    asked = torch.arange(len(MAPS), device=tokens.device)[None, :, None]
    by_head = torch.stack(
        [
            head.boxes(each.flatten(1, 2)[photos, voters], head.centres.flatten(0, 1)[voters], asked)
            for head, each in zip(heads, features, strict=True)
        ]
    )
    votes = by_head.mean(0)
    support = box_iou(votes, votes).square() * weights[..., None, :].square()
    leading = support.take_along_dim(support.sum(-1).argmax(-1)[..., None, None], dim=-2)
    shares = leading / leading.sum(-1, keepdim=True).clamp(min=1e-30)
    boxes, own = (shares @ votes)[..., 0, :].clamp(0, 1), (shares @ by_head).clamp(0, 1)
    agreement = box_iou(own[0], own[-1])[..., 0, 0].nan_to_num()
    presence = maps.amax((1, 2))
    presence[:, GRAPHIC] = maps[..., GRAPHIC].mean((1, 2))
    return [Garments(*photo) for photo in zip(maps, boxes, presence, agreement, strict=True)]
