import numpy as np
import torch
from torch.nn.functional import normalize

from attr_core.feedback import queries_from
from attr_core.offers import PRIOR, fit_weights, likelihood, predictors

AXES = torch.eye(4)


def test_a_wrong_mark_repels_what_it_does_not_share_with_the_examples():
    examples, nothing = AXES[:1], AXES[:0]
    wrong, bystander = normalize(AXES[0] + AXES[1:3])
    assert torch.equal(queries_from(examples, nothing, nothing), examples)
    (query,) = queries_from(examples, nothing, wrong[None])
    assert query @ wrong < query @ bystander - 0.1
    assert query @ examples[0] > 0.9
    assert (queries_from(examples, wrong[None], nothing) @ (wrong - bystander)).mean() > 0.1


def test_offers_are_likelier_as_the_paper_found_until_answers_say_otherwise():
    usual = predictors(0.9, 1, 0.2, False)
    assert np.array_equal(fit_weights([], []), PRIOR)
    for better in (predictors(0.8, 1, 0.2, False), predictors(0.9, 1, 0, False), predictors(0.9, 1, 0.2, True)):
        assert likelihood(PRIOR, better) > likelihood(PRIOR, usual) > 0.5
    assert 0.15 < likelihood(fit_weights([usual] * 100, [True] * 20 + [False] * 80), usual) < 0.25
