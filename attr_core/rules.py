"""Association rules between pairs of items, counted by a matrix product."""

from dataclasses import dataclass

import torch
from torch import Tensor

_PAIRS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Rules:
    """A rule in each position, by antecedent and then best first."""

    antecedent: Tensor
    consequent: Tensor
    count: Tensor
    support: Tensor
    confidence: Tensor
    lift: Tensor


def mine_rules(baskets: Tensor, min_count: int, min_confidence: float, per_antecedent: int) -> Rules:
    """From a boolean (items, baskets) matrix. Each item keeps its most confident rules, with ties going to lift."""
    totals = baskets.sum(1)
    # Rarest first, so that a consequent's column breaks ties between equal counts by lift, and then by item.
    frequent = totals.argsort(stable=True)[int((totals < min_count).sum()) :]
    matrix, items = baskets[frequent].float(), len(frequent)
    columns = torch.arange(items, device=baskets.device)
    found = [totals.new_empty(3, 0)]
    for rows in frequent.argsort().split(max(1, _PAIRS_AT_ONCE // max(1, items))):
        counts = (matrix[rows] @ matrix.T).long()
        counts[columns[: len(rows)], rows] = 0
        best = (counts * items - columns).topk(min(per_antecedent, items)).indices
        antecedents, count = frequent[rows, None].expand_as(best), counts.gather(1, best)
        kept = (count >= min_count) & (count.double() / totals[antecedents] >= min_confidence)
        found.append(torch.stack([antecedents[kept], frequent[best][kept], count[kept]]))
    antecedent, consequent, count = torch.cat(found, dim=1)
    confidence = count.double() / totals[antecedent]
    support = count.double() / baskets.shape[1]
    return Rules(antecedent, consequent, count, support, confidence, confidence * baskets.shape[1] / totals[consequent])
