"""The kinds of product that photos and titles are both mapped to, so that the two can be compared."""

import torch

# Kinds that are easily taken for one another share a family.
FAMILY_OF_KIND = {
    "top": "upper body",
    "outerwear": "upper body",
    "one-piece": "whole body",
    "set": "whole body",
    "trousers": "lower body",
    "shorts": "lower body",
    "skirt": "lower body",
    "hosiery": "hosiery",
    "shoes": "shoes",
    "bag": "bag",
    "headwear": "headwear",
    "glasses": "glasses",
    "scarf": "scarf",
    "belt": "belt",
    "gloves": "gloves",
    "necklace": "jewellery",
    "earrings": "jewellery",
    "ring": "jewellery",
    "wristwear": "jewellery",
}
KINDS = tuple(FAMILY_OF_KIND)
FAMILIES = tuple(dict.fromkeys(FAMILY_OF_KIND.values()))
CLOTHES = frozenset({"upper body", "lower body", "whole body"})
PAIRED_KINDS = frozenset({"shoes", "earrings", "gloves", "hosiery"})

_MEMBERSHIP = torch.tensor([[float(FAMILY_OF_KIND[kind] == family) for family in FAMILIES] for kind in KINDS])


def with_families(kinds: torch.Tensor) -> torch.Tensor:
    """Probabilities of the kinds, followed by those of their families, along the last dimension."""
    return torch.cat([kinds, (kinds @ _MEMBERSHIP.to(kinds)).clamp(max=1)], dim=-1)


def best_of_families(kinds: torch.Tensor) -> torch.Tensor:
    """The largest value among each family's kinds, along the last dimension."""
    return (kinds[..., None] * _MEMBERSHIP.to(kinds)).amax(-2)
