"""The two operations that the join, k-means and the rules spend their time in, done the quick way on a CPU."""

import torch
from torch import Tensor


def dot_products(rows: Tensor, columns: Tensor) -> Tensor:
    """`rows @ columns.T`. oneDNN does it twice as fast on AMD's processors as torch's default, MKL."""
    if rows.is_cuda or not torch.backends.mkldnn.is_available() or not rows.numel() or not columns.numel():
        return rows @ columns.T
    products: Tensor = torch.ops.mkldnn._linear_pointwise(rows, columns, None, "none", [], "")
    return products


def best_columns(scores: Tensor, k: int) -> Tensor:
    """The columns of each row's k highest integer scores, in order. Of equal ones, the first wins.

    The lowest `column_bits` of each score are overwritten with its column. That leaves plain integers to select and
    sort, which numpy does with vector instructions.
    """
    low = (1 << column_bits(scores.shape[1])) - 1
    scores.bitwise_or_(low).sub_(torch.arange(scores.shape[1], dtype=scores.dtype, device=scores.device))
    if scores.is_cuda:
        best = scores.topk(k).values
    else:
        scores.numpy().partition(-k)
        scores[:, -k:].numpy().sort()
        best = scores[:, -k:].flip(1)
    return (low - (best & low)).long()


def column_bits(columns: int) -> int:
    return (columns - 1).bit_length()
