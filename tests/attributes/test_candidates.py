import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pointbiserialr
from torch.nn.functional import normalize

from attr_core.candidates import review_order, suggest_threshold
from attr_core.categories import levels_of
from attr_core.clustering import clusters_within, components
from attr_core.examples import Sample, central_examples, refine
from attr_core.labels import Labels, novelty
from attr_core.ranking import attribute_distances, coverage, nearest_crops, patch_table

CPU = torch.device("cpu")


def test_components_follow_only_hits_that_are_returned():
    indices = np.array([[1, 3], [0, 2], [1, 0], [4, 0], [3, 0], [4, 0]])
    assert [each.tolist() for each in components(indices, np.array([2, 2, 1, 1, 1, 2]))] == [[0, 1, 2], [3, 4]]
    assert components(indices, np.zeros(6, dtype=int)) == []


def test_an_oversized_component_is_split_and_a_small_one_dropped():
    torch.manual_seed(0)
    points = normalize(torch.eye(8)[:2].repeat_interleave(15, 0) + 0.05 * torch.randn(30, 8))
    kept, dropped = clusters_within([torch.arange(30), torch.arange(3)], points, torch.arange(30), 5, 20, True, CPU)
    assert sorted(each.tolist() for each in kept) == [list(range(15)), list(range(15, 30))]
    assert dropped == {"small_cluster": 1}
    assert clusters_within([torch.arange(30)], points, torch.arange(30), 5, 20, False, CPU)[1] == {"large_cluster": 1}


def test_a_component_that_cannot_be_split_is_dropped():
    points = normalize(torch.ones(30, 4))
    assert clusters_within([torch.arange(30)], points, torch.arange(30), 5, 20, True, CPU) == ([], {"large_cluster": 1})


def test_examples_come_from_different_products():
    owners = torch.arange(40) // 10
    examples = central_examples(torch.arange(40), normalize(torch.randn(40, 4)), owners)
    assert sorted(owners[examples].tolist()) == [0, 1, 2, 3]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_distance_and_coverage_equal_their_definitions(patches, examples_each):
    torch.manual_seed(sum(patches))
    points, examples = (normalize(torch.randn(sum(sizes), 6)) for sizes in (patches, examples_each))
    counts, sets = torch.tensor(patches), examples.split(examples_each)
    padded = points[patch_table(counts.cumsum(0) - counts, counts)]
    apart = [[torch.cdist(crop, some) for some in sets] for crop in points.split(patches)]
    definitions = {
        "paper": (lambda each: each.amin(0).mean(), lambda each: each.amin(1)),
        "pooled": (lambda each: root_mean_square(each).sort().values[:6].mean(), root_mean_square),
    }
    for kind, (of_crop, of_patches) in definitions.items():
        expected = torch.tensor([list(map(of_crop, row)) for row in apart])
        torch.testing.assert_close(attribute_distances(padded, counts, sets, kind), expected, atol=1e-4, rtol=0)
        shares = torch.tensor([(of_patches(row[0]) <= 1.3).float().mean() for row in apart])
        torch.testing.assert_close(coverage(padded, counts, sets[0], kind, 1.3), shares)


def root_mean_square(distances):
    return distances.square().mean(1).sqrt()


def test_a_product_is_matched_by_its_nearest_photo():
    assert nearest_crops(np.array([0.5, 0.2, 0.9, 0.4, 0.4]), np.array([0, 0, 1, 2, 2])).tolist() == [1, 2, 3]


def test_refining_finds_the_look_once_and_takes_one_patch_of_each_style():
    torch.manual_seed(0)
    vectors = normalize(torch.randn(40, 3, 32), dim=2)
    vectors[:12, 1] = normalize(torch.eye(32)[0] + 0.05 * torch.randn(12, 32))
    sample = Sample(torch.arange(120).view(40, 3), vectors, torch.arange(40) // 2)
    (examples,) = refine(sample, normalize(vectors[:2, 1] + 0.1 * torch.randn(2, 32)), 6)
    assert (examples % 3 == 1).all()
    assert sorted((examples // 6).tolist()) == list(range(6))


def test_the_threshold_lies_between_the_examples_and_the_usual_product():
    assert suggest_threshold(np.full(4, 0.2), np.array([0.2, 1.1, 1.2, 1.2, 1.3])) == pytest.approx((0.8, 1))


def test_the_queue_is_by_merit_has_no_repeats_and_puts_back_a_name_already_given():
    members = np.array([[1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]], dtype=bool)
    merit = np.array([0.8, 0.9, 0.5, 0.4])
    assert review_order(merit, members, [None] * 4) == [1, 2, 3]
    assert review_order(merit, members, ["lace", "ribbed", "ribbed", "zip"]) == [1, 3, 2]


@given(st.integers(0, 1000))
def test_correlation_is_point_biserial(seed):
    rng = np.random.default_rng(seed)
    holds, values = rng.permutation(20) < rng.integers(2, 19), rng.random(20)
    labels = Labels.of([["all", "some"] if held else ["all"] for held in holds])
    assert labels.names == ["some"]
    assert labels.correlation(values)[0] == pytest.approx(pointbiserialr(holds, values).statistic)


def test_a_candidate_that_repeats_a_category_is_not_novel():
    labels = Labels.of([levels_of([category]) for category in ["Women > Dresses", "Women > Tops"] * 4])
    assert novelty(labels, np.array([0.1, 0.9] * 4)) == (pytest.approx(0), "Women > Dresses")
    assert novelty(labels, np.array([0.1, 0.1, 0.9, 0.9] * 2))[0] == pytest.approx(1)
    assert novelty(Labels.of([[], []]), np.array([0.1, 0.9])) == (1, None)
