"""The Product Decoupled Feature Similarity network: one dense graph over all the boxes of a gallery."""

import torch
from torch import Tensor, nn


class PDFS(nn.Module):
    """Graph learner, message passing, feature updater and node classifier.

    Two things differ from the paper. The rows of A = DDᵀ pass through a softmax, because the raw entries grow
    with the gallery. The updater sees a node's own features beside the message, because that softmax averages.
    """

    def __init__(self, box_width: int, title_width: int, width: int = 128, similarity_width: int = 32) -> None:
        super().__init__()
        self.graph_learner = nn.Sequential(
            nn.Linear(box_width + title_width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.similarity_head = nn.Linear(width, similarity_width)
        self.feature_updater = nn.Sequential(nn.Linear(2 * width, width), nn.LeakyReLU())
        self.node_classifier = nn.Linear(width + title_width, 1)

    def forward(self, boxes: Tensor, titles: Tensor, real: Tensor) -> Tensor:
        """Logits as (galleries, nodes), for padded `boxes` of which `real` marks the ones that exist."""
        titles = titles[:, None].expand(-1, boxes.shape[1], -1)
        nodes = self.graph_learner(torch.cat([boxes, titles], dim=-1))
        similarity = self.similarity_head(nodes)[:, None]
        messages = nn.functional.scaled_dot_product_attention(
            similarity, similarity, nodes[:, None], attn_mask=real[:, None, None]
        )[:, 0]
        updated = self.feature_updater(torch.cat([nodes, messages], dim=-1))
        logits: Tensor = self.node_classifier(torch.cat([updated, titles], dim=-1))
        return logits[..., 0]
