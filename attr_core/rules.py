"""Association rules with one consequent, counted by matrix products."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

_PAIRS_AT_ONCE = 1 << 23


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
    while len(antecedents) and antecedents.shape[1] <= limits.max_antecedent:
        held, companions, counts = _companions(
            baskets, antecedents, frequent, max(limits.per_antecedent, limits.extensions)
        )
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
        grown = often & (place < limits.extensions)
        longer = torch.cat([antecedents[grown.nonzero()[:, 0]], companions[grown][:, None]], dim=1)
        antecedents = longer.sort().values.unique(dim=0)


def _companions(baskets: Tensor, antecedents: Tensor, frequent: Tensor, most: int) -> tuple[Tensor, Tensor, Tensor]:
    """How many baskets hold each antecedent, the other items that most of those hold, and how many hold each."""
    matrix, items = baskets[frequent].float(), len(frequent)
    columns = torch.arange(items, device=baskets.device)
    column_of = columns.new_zeros(len(baskets)).index_put_((frequent,), columns)
    found = []
    for some in antecedents.split(max(1, _PAIRS_AT_ONCE // items)):
        holding = baskets[some].all(1)
        counts = (holding.float() @ matrix.T).long().scatter_(1, column_of[some], 0)
        best = (counts * items - columns).topk(min(most, items)).indices
        found.append((holding.sum(1), frequent[best], counts.gather(1, best)))
    held, companions, counts = map(torch.cat, zip(*found, strict=True))
    return held, companions, counts
