import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, association_rules

from attr_core.rules import mine_rules


def mined(baskets, *limits):
    rules = mine_rules(torch.from_numpy(baskets.T), *limits)
    columns = (rules.antecedent, rules.consequent, rules.support, rules.confidence, rules.lift)
    return {(a, c): tuple(measures) for a, c, *measures in zip(*(each.tolist() for each in columns), strict=True)}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([0, 0.31, 0.63]))
def test_the_rules_equal_mlxtends(seed, min_count, min_confidence):
    baskets = np.random.default_rng(seed).random((16, 12)) < 0.4
    itemsets = apriori(pd.DataFrame(baskets), min_support=min_count / 16, max_len=2)
    reference = association_rules(itemsets, len(baskets), metric="confidence", min_threshold=min_confidence)
    expected = {
        (*rule.antecedents, *rule.consequents): pytest.approx((rule.support, rule.confidence, rule.lift))
        for rule in reference.itertuples()
    }
    assert mined(baskets, min_count, min_confidence, 100) == expected


@given(st.integers(0, 10_000))
def test_each_item_keeps_its_best_rules(seed):
    baskets = np.random.default_rng(seed).random((16, 12)) < 0.4
    everything, best = mined(baskets, 2, 0, 100), mined(baskets, 2, 0, 3)
    for item in range(12):
        ranked = sorted(
            (rule for rule in everything if rule[0] == item), key=lambda r: [-m for m in everything[r]] + [r]
        )
        assert [rule for rule in best if rule[0] == item] == ranked[:3]


def test_huge_equal_baskets_stay_bounded_and_rare_items_give_nothing():
    assert len(mined(np.ones((2, 3000), dtype=bool), 2, 0, 5)) == 3000 * 5
    assert mined(np.eye(4, dtype=bool), 2, 0, 5) == {}
