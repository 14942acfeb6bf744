import numpy as np
import torch
from torch.nn.functional import normalize

from attr_core.styles import find_styles


def test_colourways_shared_photos_and_a_products_own_photos_are_one_style():
    torch.manual_seed(0)
    whole = normalize(torch.randn(40, 32))
    whole[1:3] = normalize(whole[0] + 0.03 * torch.randn(2, 32))
    # Product 40 repeats crop 5, and also has crop 6.
    crops, products = np.array([*range(40), 5, 6]), np.array([*range(40), 40, 40])
    styles = find_styles(whole, crops, products, torch.device("cpu"))
    assert styles[0] == styles[1] == styles[2] != styles[5] == styles[6]
    assert sorted(set(styles)) == list(range(37))
