"""The paper's offline choice among discovery's settings. Needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

DERIVATIVES = (0.76, 0.85, 0.9, 0.94, 0.97, 0.99)
MIN_PRODUCTS = (2, 4, 6, 8, 10, 12)
MAX_PRODUCTS = (25, 50, 100, 200, 400, 800, 1600)
LEAST_COVERAGE = 0.5
LEAST_DIFFERENCES = 2


@dataclass(frozen=True)
class Variant:
    extractor: str
    derivative: float
    min_products: int
    max_products: int

    def differences(self, other: "Variant") -> int:
        return sum(getattr(self, each.name) != getattr(other, each.name) for each in fields(self))


@dataclass(frozen=True)
class Trial:
    """The measures after `coverage` are means over the clusters. Distances are from a patch to its cluster's centre."""

    variant: Variant
    candidates: int
    coverage: float
    products: float
    patches_per_product: float
    distance_variance: float
    max_distance: float


def choose_trials(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Of those that cover half the catalog, the ones with most coverage for each candidate that are not too alike."""
    chosen: list[Trial] = []
    covering = [trial for trial in trials if trial.coverage >= LEAST_COVERAGE]
    for trial in sorted(covering, key=lambda trial: -trial.coverage / trial.candidates):
        if len(chosen) < count and all(_differ(trial, other) for other in chosen):
            chosen.append(trial)
    return chosen


def _differ(one: Trial, other: Trial) -> bool:
    """Limits that no cluster reaches give other settings, but the same clusters."""
    same_result = (one.candidates, one.coverage, one.products) == (other.candidates, other.coverage, other.products)
    return one.variant.differences(other.variant) >= LEAST_DIFFERENCES and not same_result
