import torch
from hypothesis import given
from hypothesis import strategies as st

from attr_core.kernels import best_columns, column_bits, dot_products


@given(st.integers(1, 300), st.floats(0, 1), st.sampled_from([torch.int32, torch.int64]))
def test_the_best_columns_are_those_of_a_stable_sort(columns, share, dtype):
    torch.manual_seed(columns)
    scores, k = torch.randint(-9, 9, (5, columns), dtype=dtype) << column_bits(columns), max(1, int(share * columns))
    expected = scores.argsort(descending=True, stable=True)[:, :k]
    assert best_columns(scores, k).tolist() == expected.tolist()


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 20))
def test_dot_products_are_a_matrix_product(rows, columns, width):
    torch.manual_seed(rows)
    one, other = torch.randn(width, rows).T, torch.randn(2 * columns, width)[::2]
    torch.testing.assert_close(dot_products(one, other), one @ other.T)
