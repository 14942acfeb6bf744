from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, association_rules

from attr_core.rules import RuleLimits, mine_rules

UNBOUNDED = RuleLimits(min_count=2, min_confidence=0, per_antecedent=100, max_antecedent=3, extensions=100)


def mined(baskets, **limits):
    found = {}
    for rules in mine_rules(torch.from_numpy(baskets.T), replace(UNBOUNDED, **limits)):
        columns = (rules.antecedent, rules.consequent, rules.support, rules.confidence, rules.lift)
        for antecedent, consequent, *measures in zip(*(each.tolist() for each in columns), strict=True):
            assert found.setdefault((tuple(antecedent), consequent), measures) is measures
    return found


def random_baskets(seed):
    return np.random.default_rng(seed).random((16, 10)) < 0.45


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([0, 0.31, 0.63]), st.integers(1, 3))
def test_the_rules_equal_mlxtends(seed, min_count, min_confidence, longest):
    baskets = random_baskets(seed)
    itemsets = apriori(pd.DataFrame(baskets), min_support=min_count / 16, max_len=longest + 1)
    reference = association_rules(itemsets, len(baskets), metric="confidence", min_threshold=min_confidence)
    expected = {
        (tuple(sorted(rule.antecedents)), *rule.consequents): pytest.approx([rule.support, rule.confidence, rule.lift])
        for rule in reference.itertuples()
        if len(rule.consequents) == 1
    }
    assert mined(baskets, min_count=min_count, min_confidence=min_confidence, max_antecedent=longest) == expected


@given(st.integers(0, 10_000))
def test_under_limits_each_antecedent_keeps_its_best_rules(seed):
    everything, best = mined(random_baskets(seed)), mined(random_baskets(seed), per_antecedent=3, extensions=1)
    antecedents = {antecedent for antecedent, _ in best}
    assert antecedents >= {antecedent for antecedent, _ in everything if len(antecedent) == 1}
    for antecedent in antecedents:
        own = [rule for rule in everything if rule[0] == antecedent]
        ranked = sorted(own, key=lambda rule: [*(-measure for measure in everything[rule]), rule])
        assert [(rule, best[rule]) for rule in best if rule[0] == antecedent] == [
            (r, everything[r]) for r in ranked[:3]
        ]


def test_huge_equal_baskets_stay_bounded_and_rare_items_give_nothing():
    rules = mined(np.ones((2, 2000), dtype=bool), per_antecedent=5, extensions=2)
    assert {len(antecedent) for antecedent, _ in rules} == {1, 2, 3}
    assert len(rules) <= 2000 * (1 + 2 + 4) * 5
    assert mined(np.eye(4, dtype=bool)) == {}
