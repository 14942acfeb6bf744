import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from attr_core.join import join_cells, partition
from pipelines.batches import batches

CPU = torch.device("cpu")


def self_join(points, owners, k, cells_at_once=7):
    pivots, cells = partition(points, CPU)
    parts = [join_cells(points, owners, cells, pivots, some, k) for some in batches(range(len(pivots)), cells_at_once)]
    queries, indices, distances = (torch.cat([vars(part)[name] for part in parts]) for name in vars(parts[0]))
    assert sorted(queries.tolist()) == list(range(len(points)))
    return indices[queries.argsort()].long(), distances[queries.argsort()]


@given(st.integers(1, 400), st.integers(1, 20), st.integers(1, 9))
def test_a_small_join_is_exact_and_never_pairs_a_product_with_itself(count, k, patches_each):
    torch.manual_seed(count)
    points, owners = normalize(torch.randn(count, 16)), torch.arange(count) // patches_each
    indices, distances = self_join(points, owners, k)
    exact = torch.cdist(points, points).masked_fill(owners[:, None] == owners, torch.inf)
    padded = torch.cat([exact, torch.full((count, k), torch.inf)], dim=1)
    torch.testing.assert_close(distances, padded.topk(k, largest=False).values, atol=1e-4, rtol=0)
    found = distances.isfinite()
    torch.testing.assert_close(exact.gather(1, indices)[found], distances[found], atol=1e-4, rtol=0)


def test_a_large_join_finds_nearly_all_true_neighbours():
    torch.manual_seed(0)
    points = normalize(torch.randn(70_000, 8) @ torch.randn(8, 32) + 0.3 * torch.randn(70_000, 32))
    indices, _ = self_join(points.half(), torch.arange(len(points)), 32, cells_at_once=128)
    exact = (points[:500] @ points.T).topk(33).indices[:, 1:]
    assert (exact[:, :, None] == indices[:500, None]).any(2).float().mean() > 0.95
