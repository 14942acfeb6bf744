"""The trained part of main-product detection: from tokens, boxes and a title embedding to a score for each box."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mpd_core.evidence import (
    CHANNELS,
    FIT_MEASURES,
    GENERAL_MAPS,
    GEOMETRY_WIDTH,
    TOKEN_WIDTH,
    GarmentMap,
    box_evidence,
    split_evidence,
)
from mpd_core.kinds import KINDS
from mpd_core.pdfs import PDFS
from mpd_core.titles import TitleReader


class GalleryScorer(nn.Module):
    """Turns each box's evidence into a node, and runs PDFS over each gallery's nodes."""

    def __init__(self, appearance_width: int = 32) -> None:
        super().__init__()
        self.appearance = nn.Sequential(
            nn.LayerNorm(TOKEN_WIDTH, elementwise_affine=False),
            nn.Dropout(0.3),
            nn.Linear(TOKEN_WIDTH, appearance_width),
            nn.Tanh(),
        )
        self.graph = PDFS(
            appearance_width + (3 + GENERAL_MAPS) * FIT_MEASURES + 3 * CHANNELS + GEOMETRY_WIDTH, CHANNELS
        )

    def forward(self, galleries: Sequence[Tensor], titles: Tensor) -> list[Tensor]:
        """A logit for each row of each gallery's evidence."""
        sizes = [len(gallery) for gallery in galleries]
        counts = torch.tensor(sizes, device=titles.device)
        nodes = self._nodes(torch.cat(list(galleries)), titles.repeat_interleave(counts, dim=0))
        real = torch.arange(max(sizes), device=titles.device) < counts[:, None]
        logits = self.graph(pad_sequence(list(nodes.split(sizes)), batch_first=True), titles, real)
        return list(logits[real].split(sizes))

    def _nodes(self, evidence: Tensor, titles: Tensor) -> Tensor:
        appearance, fit, geometry = split_evidence(evidence)
        fit, general = fit[..., :CHANNELS], fit[..., CHANNELS:].flatten(1)
        kinds, families = slice(len(KINDS)), slice(len(KINDS), None)
        by_title = fit * titles[:, None]
        # With no title to say which map matters, the family that the box itself fits best does.
        by_own_family = fit[..., families] * (20 * fit[:, :1, families]).softmax(-1)
        fits = [each.sum(-1) for each in (by_title[..., kinds], by_title[..., families], by_own_family)]
        return torch.cat([self.appearance(appearance), *fits, general, fit[:, :3].flatten(1), geometry], dim=-1)


class MainProductModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.garment_map = GarmentMap()
        self.foreground_probe = nn.Linear(TOKEN_WIDTH, 1)
        self.title_reader = TitleReader()
        self.scorer = GalleryScorer()

    @torch.no_grad()
    def foreground(self, tokens: Tensor) -> Tensor:
        """The probability that each token shows a product, not a backdrop or a person."""
        logits: Tensor = self.foreground_probe(tokens)
        return logits[..., 0].sigmoid()

    @torch.no_grad()
    def evidence(self, tokens: Tensor, colours: Tensor, boxes: Sequence[Tensor]) -> list[Tensor]:
        """Each photo's evidence, from a batch of token grids, each token's mean colour and each photo's boxes."""
        maps = (tokens, colours.to(tokens), self.garment_map(tokens).sigmoid(), self.foreground(tokens))
        return [box_evidence(*photo) for photo in zip(*maps, (each.to(tokens) for each in boxes), strict=True)]

    @torch.no_grad()
    def score_gallery(self, photos: Sequence[Tensor], title: Tensor) -> list[Tensor]:
        """For each photo's evidence, the probability that each box holds the product that is being sold."""
        (logits,) = self.scorer([torch.cat(list(photos))], self.title_reader.kinds([title]))
        return list(logits.sigmoid().cpu().split([len(photo) for photo in photos]))
