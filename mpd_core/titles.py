"""Which kind of product a title names."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mpd_core.kinds import KINDS, with_families

TITLE_WIDTH = 768
NO_KIND = len(KINDS)


class TitleReader(nn.Module):
    """Each token votes for a kind, with a learned weight. A mean over all of them drowns the noun in brand names."""

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        self.token = nn.Sequential(nn.Dropout(0.25), nn.Linear(TITLE_WIDTH, width), nn.GELU(), nn.Dropout(0.1))
        self.weight = nn.Linear(width, 1)
        self.vote = nn.Linear(width, NO_KIND + 1)

    def forward(self, titles: Sequence[Tensor]) -> Tensor:
        """Logits for each title's (tokens, TITLE_WIDTH) embedding. The last is that of `NO_KIND`."""
        sizes = [len(title) for title in titles]
        tokens = self.token(torch.cat(list(titles)).to(self.vote.weight))
        weights = pad_sequence(list(self.weight(tokens).split(sizes)), batch_first=True, padding_value=-1e4)
        votes = pad_sequence(list(self.vote(tokens).split(sizes)), batch_first=True)
        return (weights.softmax(1) * votes).sum(1)

    def kinds(self, titles: Sequence[Tensor]) -> Tensor:
        """Probabilities of kinds and families: zeros for a missing title, near zero for one that names nothing."""
        probabilities = self.forward(titles).softmax(-1)[:, :NO_KIND]
        return with_families(probabilities * probabilities.new_tensor([[len(title) > 0] for title in titles]))
