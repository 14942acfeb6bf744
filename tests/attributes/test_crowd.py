import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from torch.nn.functional import normalize

from attr_core.crowd import LookFinder
from attr_core.itemsets import ItemSet, frequent_itemsets


def matrix(dense):
    return sparse.csr_array(np.asarray(dense).astype(np.int32))


@given(st.integers(0, 10_000), st.integers(1, 5), st.integers(2, 4))
def test_item_sets_have_their_true_counts_and_include_the_commonest_pair(seed, min_count, max_size):
    baskets = np.random.default_rng(seed).random((40, 14)) < 0.25
    found = frequent_itemsets(matrix(baskets), min_count, max_size, 50)
    for each in found:
        assert 2 <= len(each.items) <= max_size
        assert each.count == baskets[:, each.items].all(1).sum() >= min_count
    commonest = np.triu(baskets.T.astype(int) @ baskets, 1).max()
    assert bool(found) == (commonest >= min_count)
    assert not found or found[0].count * (len(found[0].items) - 1) >= commonest


def test_a_set_hides_its_parts_and_large_equal_baskets_stay_bounded():
    assert frequent_itemsets(matrix([[1, 1, 1, 0]] * 4 + [[0, 0, 0, 1]]), 3, 5, 10) == [ItemSet((0, 1, 2), 4)]
    assert len(frequent_itemsets(matrix(np.ones((5, 100))), 3, 5, 10)) == 10
    assert frequent_itemsets(matrix(np.zeros((0, 3))), 3, 5, 10) == []


def test_a_set_is_known_by_the_patch_that_few_other_products_have():
    torch.manual_seed(0)
    points = torch.randn(60, 4, 64)
    points[:, 0] = points[0, 0].clone()
    points[:3, 2] = points[0, 2] + 0.3 * torch.randn(3, 64)
    finder = LookFinder(normalize(points.flatten(0, 1)), torch.arange(240).view(60, 4).__getitem__, range(60))
    examples, margin = finder.find([0, 1, 2])
    assert examples.tolist() == [2, 6, 10]
    assert margin > 0.3 > 0 > finder.find([10, 20, 30])[1]
