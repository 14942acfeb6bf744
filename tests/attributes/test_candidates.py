import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pointbiserialr
from torch.nn.functional import normalize

from attr_core.candidates import choose_examples, review_order, suggest_threshold
from attr_core.clustering import clusters_within, components
from attr_core.labels import Labels, category_levels, novelty, suggest_name, words_of
from attr_core.ranking import attribute_distances, coverage, nearest_crops, patch_table

CPU = torch.device("cpu")


def test_components_follow_only_hits_that_are_returned():
    indices = np.array([[1, 3], [0, 2], [1, 0], [4, 0], [3, 0], [4, 0]])
    assert [each.tolist() for each in components(indices, np.array([2, 2, 1, 1, 1, 2]))] == [[0, 1, 2], [3, 4]]
    assert components(indices, np.zeros(6, dtype=int)) == []


def test_an_oversized_component_is_split_and_a_small_one_dropped():
    torch.manual_seed(0)
    points = normalize(torch.eye(8)[:2].repeat_interleave(15, 0) + 0.05 * torch.randn(30, 8))
    kept, dropped = clusters_within([torch.arange(30), torch.arange(3)], points, torch.arange(30), 5, 20, CPU)
    assert sorted(each.tolist() for each in kept) == [list(range(15)), list(range(15, 30))]
    assert dropped == {"small_cluster": 1}


def test_a_component_that_cannot_be_split_is_dropped():
    points = normalize(torch.ones(30, 4))
    assert clusters_within([torch.arange(30)], points, torch.arange(30), 5, 20, CPU) == ([], {"large_cluster": 1})


def test_examples_come_from_different_products():
    owners = torch.arange(40) // 10
    examples = choose_examples(torch.arange(40), normalize(torch.randn(40, 4)), owners)
    assert sorted(owners[examples].tolist()) == [0, 1, 2, 3]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_distance_and_coverage_equal_their_definitions(patches, examples_each):
    torch.manual_seed(sum(patches))
    counts, points, examples = (
        torch.tensor(patches),
        *(normalize(torch.randn(sum(n), 6)) for n in (patches, examples_each)),
    )
    starts = counts.cumsum(0) - counts
    expected = [
        [torch.cdist(some, crop).amin(1).mean() for some in examples.split(examples_each)]
        for crop in points.split(patches)
    ]
    found = attribute_distances(points, patch_table(starts, counts), examples, torch.tensor(examples_each))
    torch.testing.assert_close(found, torch.tensor(expected), atol=1e-4, rtol=0)
    shares = [(torch.cdist(crop, examples).amin(1) <= 1).float().mean() for crop in points.split(patches)]
    torch.testing.assert_close(coverage(points, starts, counts, examples, 1), torch.tensor(shares))


def test_a_product_is_matched_by_its_nearest_photo():
    assert nearest_crops(np.array([0.5, 0.2, 0.9, 0.4, 0.4]), np.array([0, 0, 1, 2, 2])).tolist() == [1, 2, 3]


def test_the_threshold_ends_where_the_clusters_products_do():
    distances, in_cluster = np.array([0.9, 0.1, 0.2, 0.3, 0.6, 0.7, 0.8]), np.array([1, 1, 1, 1, 0, 0, 0], dtype=bool)
    assert suggest_threshold(distances, in_cluster) == 0.3


def test_the_queue_is_by_merit_and_has_no_repeats():
    members = np.array([[1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]], dtype=bool)
    assert review_order(np.array([0.8, 0.9, 0.1]), members) == [1, 2]


@given(st.integers(0, 1000))
def test_correlation_is_point_biserial(seed):
    rng = np.random.default_rng(seed)
    holds, values = rng.permutation(20) < rng.integers(2, 19), rng.random(20)
    labels = Labels.of([["all", "some"] if held else ["all"] for held in holds])
    assert labels.names == ["some"]
    assert labels.correlation(values)[0] == pytest.approx(pointbiserialr(holds, values).statistic)


def test_a_candidate_that_repeats_a_category_is_not_novel():
    labels = Labels.of([category_levels(category) for category in ["Women > Dresses", "Women > Tops"] * 4])
    assert novelty(labels, np.array([0.1, 0.9] * 4)) == (pytest.approx(0), "Women > Dresses")
    assert novelty(labels, np.array([0.1, 0.1, 0.9, 0.9] * 2))[0] == pytest.approx(1)
    assert novelty(Labels.of([[], []]), np.array([0.1, 0.9])) == (1, None)


def test_the_name_is_what_the_members_text_over_uses():
    texts = ["<b>Floral</b> dress", "Floral top", "FLORAL skirt", "Plain dress", "Wool top", "Long skirt"]
    words = Labels.of([words_of(text) for text in texts])
    assert suggest_name(words, np.arange(6) < 3) == "floral"
    assert suggest_name(Labels.of([[]] * 6), np.arange(6) < 3) is None
