"""Bending an attribute's examples to the products that a person has marked."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

PULL = 0.6
PUSH = 0.6
# With this many marks of a kind, they count half as much as they ever can.
HALF_TRUST = 1


def queries_from(examples: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
    """The unit vectors that products are measured against: the examples and the right patches, all shifted."""
    queries = torch.cat([examples, right])
    centre = normalize(queries.mean(0), dim=0)

    def lean(marked: Tensor) -> Tensor:
        # A wrong product was near for what it shares with the examples, and that part must stay.
        return (marked - torch.outer(marked @ centre, centre)).sum(0) / (len(marked) + HALF_TRUST)

    return normalize(queries + PULL * lean(right) - PUSH * lean(wrong))
