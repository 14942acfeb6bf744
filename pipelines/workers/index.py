"""The task that brings the similar-products index up to date."""

from collections.abc import Mapping, Sequence

import torch
from torch.nn.functional import normalize

from pipelines.batches import batches
from pipelines.product_finder import Product
from pipelines.recommending.similar import SimilarProducts
from pipelines.workers.descriptors import stored_descriptors
from pipelines.workspace.cache import Cache
from pipelines.workspace.files import (
    Place,
    fingerprint,
)

PRODUCTS_AT_ONCE = 20_000


def update_index(
    device: torch.device, cache: Cache, crops: Mapping[Product, Sequence[str]], previous: Place | None, folder: Place
) -> int:
    """A product is the mean of its whole crops, under the first extractor. Returns how many were added."""
    versions = {product: fingerprint(cache.folder.name, keys) for product, keys in crops.items()}
    index = SimilarProducts.load(previous) if previous else None
    if index:
        stale = [product for product, entry in index.entries.items() if versions.get(product) != entry.version]
        index.remove(stale)
        # A graph that is mostly holes finds less than a new one.
        index = index if len(stale) < len(index.entries) else None
    new = [product for product in crops if not index or product not in index.entries]
    for some in batches(new, PRODUCTS_AT_ONCE):
        keys = {key for product in some for key in crops[product]}
        whole = {key: normalize(each[0].float(), dim=0) for key, each in stored_descriptors(cache, 0, keys)}
        vectors = torch.stack([torch.stack([whole[key] for key in crops[product]]).mean(0) for product in some])
        index = index or SimilarProducts.empty(vectors.shape[1])
        index.add({product: versions[product] for product in some}, vectors.numpy())
    assert index
    index.save(folder)
    return len(new)
