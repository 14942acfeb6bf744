"""Association rules with one consequent, counted for many antecedents at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from attr_core.kernels import best_columns, column_bits

_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class RuleLimits:
    """An antecedent keeps `per_antecedent` rules, and grows by each of its `extensions` commonest companions.

    So n items give at most n × extensions^(k - 1) antecedents of k items, however large the baskets are.
    """

    min_count: int
    min_confidence: float
    per_antecedent: int
    max_antecedent: int
    extensions: int


@dataclass(frozen=True)
class Rules:
    """A rule in each position, by antecedent and then best first. `antecedent` is (rules, items), in rising order."""

    antecedent: Tensor
    consequent: Tensor
    count: Tensor
    support: Tensor
    confidence: Tensor
    lift: Tensor


def mine_rules(baskets: Tensor, limits: RuleLimits) -> Iterator[Rules]:
    """From a boolean (items, baskets) matrix: the rules of each length of antecedent in turn."""
    totals = baskets.sum(1)
    antecedents = (totals >= limits.min_count).nonzero()
    # Rarest first, so that a consequent's column breaks ties between equal counts by lift, and then by item.
    frequent = totals.argsort(stable=True)[len(totals) - len(antecedents) :]
    while len(antecedents):
        held, companions, counts = _companions(baskets, antecedents, frequent, limits)
        often, place = counts >= limits.min_count, torch.arange(counts.shape[1], device=counts.device)
        confidence = counts.double() / held[:, None]
        kept = often & (confidence >= limits.min_confidence) & (place < limits.per_antecedent)
        yield Rules(
            antecedent=antecedents[kept.nonzero()[:, 0]],
            consequent=companions[kept],
            count=counts[kept],
            support=counts[kept].double() / baskets.shape[1],
            confidence=confidence[kept],
            lift=confidence[kept] * baskets.shape[1] / totals[companions[kept]],
        )
        if antecedents.shape[1] == limits.max_antecedent:
            return
        grown = often & (place < limits.extensions)
        longer = torch.cat([antecedents[grown.nonzero()[:, 0]], companions[grown][:, None]], dim=1)
        antecedents = longer.sort().values.unique(dim=0)


def _companions(
    baskets: Tensor, antecedents: Tensor, frequent: Tensor, limits: RuleLimits
) -> tuple[Tensor, Tensor, Tensor]:
    """How many baskets hold each antecedent, the other items that most of those hold, and how many hold each."""
    items, most = len(frequent), max(limits.per_antecedent, limits.extensions)
    # Scaled, so that the counts leave room for their columns below them.
    unit = 1 << column_bits(items)
    matrix = baskets[frequent].T.contiguous().float() * unit
    whole = torch.int32 if unit * (len(matrix) + 1) < 2**31 else torch.int64
    column_of = frequent.new_zeros(len(baskets)).index_put_((frequent,), torch.arange(items, device=baskets.device))
    found = []
    for some in antecedents.split(max(1, _PAIRS_AT_ONCE // items)):
        holding = baskets[some].all(1)
        held = holding.sum(1)
        # An antecedent is in few baskets, so adding up their rows beats a product with all of them.
        counts = embedding_bag(holding.nonzero()[:, 1], matrix, held.cumsum(0) - held, mode="sum")
        best = best_columns(counts.scatter_(1, column_of[some], 0).to(whole), min(most, items))
        counts = counts.gather(1, best) / unit
        width = int((counts.amax(0) >= limits.min_count).sum())
        found.append((held, frequent[best[:, :width]], counts[:, :width].long()))
    width = max(each.shape[1] for _, each, _ in found)
    padded = [(held, *(pad(each, (0, width - each.shape[1])) for each in rest)) for held, *rest in found]
    held, companions, counts = map(torch.cat, zip(*padded, strict=True))
    return held, companions, counts
