import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from attr_core.filters import FilterThresholds, derivative, filter_rows, large_set, near_duplicate, symmetry

ORDINARY = np.linspace(0.8, 1, 12)


def test_near_duplicates_are_rows_whose_first_ten_hits_are_all_close():
    rows = np.stack([ORDINARY] * 5)
    rows[0, :10], rows[1, :9] = 0.1, 0.1
    assert near_duplicate(rows, 0.3).tolist() == [0, 12, 12, 12, 12]


def test_large_sets_are_rows_whose_last_hit_is_still_close():
    assert large_set(np.stack([ORDINARY / 4, ORDINARY, ORDINARY]), 0.4).tolist() == [0, 12, 12]


def test_a_row_is_cut_before_its_first_jump():
    assert derivative(np.array([[0.5, 0.52, 0.9, 2], [0.5, 0.52, 0.54, 0.56], [0, 0, 1, 1]]), 0.8).tolist() == [2, 4, 2]


def plain_symmetry(indices, lengths, owners):
    while True:
        links = {(owners[row], owners[hit]) for row in range(len(indices)) for hit in indices[row, : lengths[row]]}
        shorter = [
            next((i for i, hit in enumerate(hits[:length]) if (owners[hit], owner) not in links), length)
            for hits, length, owner in zip(indices, lengths, owners, strict=True)
        ]
        if shorter == list(lengths):
            return shorter
        lengths = shorter


@given(st.integers(0, 10_000), st.integers(2, 15))
def test_symmetry_equals_the_plain_loop(seed, products):
    rng = np.random.default_rng(seed)
    owners = np.arange(products).repeat(3)
    indices = np.stack([rng.choice(np.flatnonzero(owners != owner), 3, replace=False) for owner in owners])
    lengths = rng.integers(0, 4, len(owners))
    assert symmetry(indices, lengths, owners).tolist() == plain_symmetry(indices, lengths, owners)


@given(st.integers(0, 10_000), st.sampled_from([0.25, 64]))
def test_every_hit_is_kept_or_counted_whatever_the_scale(seed, scale):
    rng = np.random.default_rng(seed)
    distances = np.sort(rng.uniform(0.6, 1, (40, 12)), axis=1) * rng.choice([0.1, 1, 1, 1], (40, 1))
    distances[0, 5:] = np.inf
    owners = np.arange(40) // 10
    indices = (np.arange(40)[:, None] + rng.integers(10, 30, (40, 12))) % 40
    thresholds = FilterThresholds(0.3, 0.4, 0.9)
    lengths, drops = filter_rows(indices, distances, owners, thresholds)
    assert lengths.sum() + sum(drops.values()) == np.isfinite(distances).sum()
    assert filter_rows(indices, distances * scale, owners, thresholds)[1] == drops
