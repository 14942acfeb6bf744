"""From the backbones' outputs for a gallery to a score for each of its boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from mpd_core.decision import Decision, decide
from mpd_core.design import Network
from mpd_core.edges import EdgeFitter
from mpd_core.evidence import CHANNELS, FIT_MEASURES, GENERAL_MAPS, PLAIN_WIDTH, WHOLE_BOX_MEASURES, Evidence
from mpd_core.garments import TOKEN_WIDTH
from mpd_core.kinds import KINDS
from mpd_core.networks import PADDING, ContrastiveNetwork, GraphNetwork, make_network
from mpd_core.titles import TitleReader


@dataclass(frozen=True)
class Reading:
    """A row for each box of each photo, and a row for each token of the title, which may have none."""

    photos: list[Tensor]
    title: Tensor

    def untitled(self) -> "Reading":
        return Reading(self.photos, self.title[:0])

    def by_photo(self, values: Tensor) -> list[Tensor]:
        return list(values.split([len(rows) for rows in self.photos]))


class GalleryModel(nn.Module):
    network: GraphNetwork | ContrastiveNetwork

    def embed_titles(self, titles: Sequence[Tensor]) -> Tensor:
        """Zeros for a missing title."""
        raise NotImplementedError

    def embed_boxes(self, rows: Tensor, titles: Tensor, photos: Tensor) -> Tensor:
        return rows

    def finish(self, logits: Tensor, gallery: Reading, title: Tensor) -> Tensor:
        """From the logits of a gallery's boxes to their scores."""
        return logits.sigmoid()

    def fit_edges(self, boxes: Tensor, rows: Tensor) -> Tensor:
        return boxes

    def forward(self, galleries: Sequence[Reading]) -> Tensor:
        """A logit for each box, gallery by gallery and photo by photo."""
        titles = self.embed_titles([gallery.title for gallery in galleries])
        rows = torch.cat([photo for gallery in galleries for photo in gallery.photos]).to(titles)
        numbers = [torch.repeat_interleave(torch.tensor(list(map(len, each.photos)))) for each in galleries]
        photos = pad_sequence(numbers, batch_first=True, padding_value=PADDING).to(titles.device)
        titles = titles.repeat_interleave((photos != PADDING).sum(1), dim=0)
        logits: Tensor = self.network(self.embed_boxes(rows, titles, photos), titles, photos)
        return logits

    @torch.no_grad()
    def score(self, gallery: Reading, priors: Sequence[Tensor] | None = None) -> list[Tensor]:
        """For each photo, the probability that each box holds the product that is sold. `priors` are log odds."""
        logits, (title,) = self([gallery]), self.embed_titles([gallery.title])
        logits = logits + torch.cat(list(priors)).to(logits) if priors else logits
        return gallery.by_photo(self.finish(logits, gallery, title).cpu())

    @torch.no_grad()
    def decide(self, boxes: Sequence[Tensor], gallery: Reading, priors: Sequence[Tensor] | None = None) -> Decision:
        return decide(boxes, self.score(gallery, priors), list(map(self.fit_edges, boxes, gallery.photos)))


class DefaultModel(GalleryModel):
    """Reads rows of `Evidence`, and titles as the kinds of product that they name."""

    def __init__(self, network: Network = "pdfs", appearance_width: int = 32) -> None:
        super().__init__()
        self.title_reader = TitleReader()
        self.edge_fitter = EdgeFitter()
        self.appearance = nn.Sequential(
            nn.LayerNorm(TOKEN_WIDTH, elementwise_affine=False),
            nn.Dropout(0.3),
            nn.Linear(TOKEN_WIDTH, appearance_width),
            nn.Tanh(),
        )
        whole = WHOLE_BOX_MEASURES * (CHANNELS + GENERAL_MAPS) + PLAIN_WIDTH
        self.prominence = nn.Sequential(nn.Linear(whole, 32), nn.ReLU(), nn.Linear(32, 1))
        fits = (4 + GENERAL_MAPS) * FIT_MEASURES + WHOLE_BOX_MEASURES * CHANNELS
        width = appearance_width + fits + PLAIN_WIDTH + 3
        self.network = make_network(network, width, CHANNELS, 128, as_published=False)

    def embed_titles(self, titles: Sequence[Tensor]) -> Tensor:
        return self.title_reader.kinds(titles)

    def embed_boxes(self, rows: Tensor, titles: Tensor, photos: Tensor) -> Tensor:
        evidence = Evidence.of_rows(rows)
        fit, general = evidence.fit[..., :CHANNELS], evidence.fit[..., CHANNELS:]
        # The contrastive baseline's box branch may not see the title.
        titles = titles * isinstance(self.network, GraphNetwork)
        is_kind = torch.arange(CHANNELS, device=rows.device) < len(KINDS)
        # With no title to say which map matters, the gallery's vote and the box's own family do.
        own = evidence.own_family()
        prominence = self.prominence(
            torch.cat([evidence.fit[:, :WHOLE_BOX_MEASURES].flatten(1), evidence.plain], dim=-1)
        )
        voted, shown = self.network.poll(own, prominence[:, 0], fit[:, 0], photos)
        chosen = fit @ torch.stack([titles * is_kind, titles * ~is_kind, own, voted], dim=-1)
        agreement = torch.stack([(own * each).sum(-1) for each in (titles, voted, shown)], dim=-1)
        fits = [each.flatten(1) for each in (chosen, general, fit[:, :WHOLE_BOX_MEASURES])]
        return torch.cat([self.appearance(evidence.appearance), *fits, evidence.plain, 4 * agreement], dim=-1)

    def fit_edges(self, boxes: Tensor, rows: Tensor) -> Tensor:
        fitted: Tensor = self.edge_fitter(boxes.to(next(self.parameters())), rows)
        return fitted.cpu()

    def finish(self, logits: Tensor, gallery: Reading, title: Tensor) -> Tensor:
        """Sinks size charts and logos, and what is of another family than the product: only a set has two."""
        evidence = Evidence.of_rows(torch.cat(gallery.photos).to(logits))
        scores, own = (logits - 40 * (evidence.graphic[:, 0] - 0.5).relu()).sigmoid(), normalize(evidence.own_family())

        def left_by(best: Tensor, family: Tensor, families: Tensor) -> Tensor:
            return 1 - best * (1 - families @ family).clamp(0, 1) * (1 - title[KINDS.index("set")])

        # Without a title that names a kind, the gallery's best box is too often the wrong one to rule out a photo.
        finished, named = [], scores.max() * title[: len(KINDS)].sum()
        for some, families in zip(gallery.by_photo(scores), gallery.by_photo(own), strict=True):
            family = families[some.argmax()]
            of_photo = left_by(named, own[scores.argmax()], family)
            finished.append(some * left_by(some.max(), family, families) * of_photo)
        return torch.cat(finished)


class PaperModel(GalleryModel):
    """Reads ResNet-34's pooled features of each crop, and BERT's tokens."""

    WIDTH = 512
    BERT_WIDTH = 768

    def __init__(self, network: Network = "pdfs") -> None:
        super().__init__()
        self.title_layer = nn.Linear(2 * self.BERT_WIDTH, self.WIDTH)
        self.network = make_network(network, self.WIDTH, self.WIDTH, self.WIDTH, as_published=True)

    def embed_titles(self, titles: Sequence[Tensor]) -> Tensor:
        zeros = self.title_layer.weight.new_zeros(self.WIDTH)
        tokens = [title.to(zeros) for title in titles]
        return torch.stack(
            [self.title_layer(torch.cat([each.mean(0), each.amax(0)])) if len(each) else zeros for each in tokens]
        )
