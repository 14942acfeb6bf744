"""The PDFS paper's five networks. Each gives a logit for every box of a batch of galleries.

`boxes` and `titles` have a row for each box, gallery by gallery. `photos` has a row for each gallery, which numbers
each box's photo and is filled up with `PADDING`.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cosine_similarity,
    normalize,
    one_hot,
    scaled_dot_product_attention,
)

from mpd_core.design import Network

PADDING = -1


def _two_layers(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())


class _Network(nn.Module):
    network: Network

    def poll(self, votes: Tensor, prominence: Tensor, shown: Tensor, photos: Tensor) -> tuple[Tensor, Tensor]:
        """Each photo's `votes`, by its boxes' `prominence`, and the most that it has `shown`.

        A box learns the mean of these over the photos that its edges reach, and with no edges only its own.
        """
        if self.network in ("ng", "contrastive"):
            return votes, shown
        gallery = (photos != PADDING).nonzero()[:, 0]
        photo = (gallery * photos.shape[1] + photos[photos != PADDING]).unique(return_inverse=True)[1]
        member = one_hot(photo).T.to(votes)
        voted = (prominence + member.log()).softmax(1) @ votes
        most = torch.zeros_like(voted).scatter_reduce(0, photo[:, None].expand_as(shown), shown, "amax")
        if self.network == "icfs":
            return voted[photo], most[photo]
        mean = normalize((one_hot(gallery).T.to(votes) @ member.T).sign(), p=1)
        return (mean @ voted)[gallery], (mean @ most)[gallery]


class GraphNetwork(_Network):
    """Graph learner, message passing, feature updater and node classifier: NG, ICFS, PCFS or PDFS.

    Unless `as_published`, each row of the adjacency passes through a softmax, because its raw entries grow with the
    gallery, and the updater sees a node's own features beside the message, because that softmax averages.
    """

    def __init__(self, network: Network, box_width: int, title_width: int, width: int, as_published: bool) -> None:
        super().__init__()
        self.network, self.as_published = network, as_published
        self.graph_learner = _two_layers(box_width + title_width, width)
        self.similarity_head = nn.Linear(width, width // 4) if network == "pdfs" else nn.Identity()
        self.feature_updater = nn.Sequential(nn.Linear(width if as_published else 2 * width, width), nn.LeakyReLU())
        self.node_classifier = nn.Linear(width + title_width, 1)

    def forward(self, boxes: Tensor, titles: Tensor, photos: Tensor) -> Tensor:
        nodes = self.graph_learner(torch.cat([boxes, titles], dim=-1))
        messages = nodes if self.network == "ng" else self._messages(nodes, photos)
        updated = self.feature_updater(messages if self.as_published else torch.cat([nodes, messages], dim=-1))
        logits: Tensor = self.node_classifier(torch.cat([updated, titles], dim=-1))
        return logits[..., 0]

    def _messages(self, nodes: Tensor, photos: Tensor) -> Tensor:
        def by_gallery(rows: Tensor) -> Tensor:
            return rows.new_zeros(*real.shape, rows.shape[1]).index_put((real,), rows)

        real = photos != PADDING
        edges = photos[:, None] == photos[..., None] if self.network == "icfs" else real[:, None]
        similarity, features = by_gallery(self.similarity_head(nodes)), by_gallery(nodes)
        if self.as_published:
            return ((similarity @ similarity.mT * edges) @ features)[real]
        return scaled_dot_product_attention(similarity, similarity, features, attn_mask=edges)[real]

    @staticmethod
    def loss(logits: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, targets)


class ContrastiveNetwork(_Network):
    """The baseline: boxes and titles in one space. A logit is above zero within `ACCEPTED` cosine distance."""

    network = "contrastive"
    ACCEPTED = 0.1
    MARGIN = 0.5
    SHARPNESS = 10

    def __init__(self, box_width: int, title_width: int, width: int) -> None:
        super().__init__()
        self.box_branch = nn.Sequential(_two_layers(box_width, width), nn.Linear(width, width))
        self.title_branch = nn.Sequential(_two_layers(title_width, width), nn.Linear(width, width))

    def forward(self, boxes: Tensor, titles: Tensor, _photos: Tensor) -> Tensor:
        distances = 1 - cosine_similarity(self.box_branch(boxes), self.title_branch(titles), dim=-1)
        return self.SHARPNESS * (self.ACCEPTED - distances)

    @classmethod
    def loss(cls, logits: Tensor, targets: Tensor) -> Tensor:
        distances = cls.ACCEPTED - logits / cls.SHARPNESS
        return torch.lerp((cls.MARGIN - distances).relu().square(), distances.square(), targets).mean()


def make_network(
    network: Network, box_width: int, title_width: int, width: int, as_published: bool
) -> GraphNetwork | ContrastiveNetwork:
    if network == "contrastive":
        return ContrastiveNetwork(box_width, title_width, width)
    return GraphNetwork(network, box_width, title_width, width, as_published)
