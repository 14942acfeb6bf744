"""Products that are one style: colourways, and listings that repeat a photo. They count once in discovery."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from attr_core.join import join_cells, partition

NEIGHBOURS = 16
# Of the distance at which the catalog's median crop finds its last neighbour.
SAME_STYLE = 0.5


def find_styles(
    whole: Tensor, crops: NDArray[np.int64], products: NDArray[np.int64], device: torch.device
) -> NDArray[np.int64]:
    """A style number for each crop. `whole` has a unit vector for each, and each product is paired with its crops."""
    pivots, cells = partition(whole, device)
    found = join_cells(whole, torch.arange(len(whole)), cells, pivots, range(len(pivots)), NEIGHBOURS)
    usual = found.distances.nan_to_num(posinf=0).amax(1).median()
    rows, columns = (found.distances < SAME_STYLE * usual).nonzero().T
    # The graph's nodes are the crops and then the products.
    sources = np.concatenate([found.queries[rows].numpy(), crops])
    targets = np.concatenate([found.indices[rows, columns].numpy(), len(whole) + products])
    nodes = len(whole) + int(products.max()) + 1
    links = sparse.coo_array((np.ones(len(sources), dtype=bool), (sources, targets)), shape=(nodes, nodes))
    styles: NDArray[np.int64] = connected_components(links, directed=False)[1][: len(whole)].astype(np.int64)
    return styles
