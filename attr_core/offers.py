"""How likely a person is to confirm that a new product has an attribute. Needs no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

# The paper gives each predictor's direction, and no weights. These stand until a workspace has answers of its own.
PRIOR = np.array([-0.5, 2.0, -3.0, 0.7])
PRIOR_STRENGTH = 1.0
_NEWTON_STEPS = 20


def predictors(distance: float, threshold: float, excluded_share: float, has_category_list: bool) -> list[float]:
    """A constant, and the paper's three. The first of those is how far inside the threshold it lies, in tenths."""
    return [
        1.0,
        round(10 * (1 - distance / max(threshold, 1e-6)), 4),
        round(excluded_share, 4),
        float(has_category_list),
    ]


def fit_weights(past: Sequence[Sequence[float]], confirmed: Sequence[bool]) -> NDArray[np.float64]:
    """Logistic regression that is drawn towards the prior."""
    rows, weights = np.array(past).reshape(-1, len(PRIOR)), PRIOR.copy()
    # A bound on the curvature, which unlike the curvature itself cannot overshoot.
    step = np.linalg.inv(rows.T @ rows / 4 + PRIOR_STRENGTH * np.eye(len(PRIOR)))
    for _ in range(_NEWTON_STEPS):
        weights += step @ (rows.T @ (np.array(confirmed) - expit(rows @ weights)) - PRIOR_STRENGTH * (weights - PRIOR))
    return weights


def likelihood(weights: NDArray[np.float64], row: Sequence[float]) -> float:
    return float(expit(weights @ row))
