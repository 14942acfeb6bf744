"""Photos that so many products share that they can show none of them: placeholders, size charts and banners."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pipelines.stages.photo_rows import PhotoRows

# Sizes that a feed lists as separate products share their whole gallery, and the start of their title.
MOST_SIZES = 40
SHARED_WORDS = 2


def placeholders(photos: Sequence[PhotoRows], titles: Mapping[str, str], fewest: int) -> set[str]:
    owners, galleries = defaultdict(set), defaultdict(set)
    for photo in photos:
        owners[photo.photo_hash].add(photo.product_id)
        galleries[photo.product_id].add(photo.photo_hash)

    def are_sizes(products: set[str]) -> bool:
        starts = {tuple(titles.get(product, "").casefold().split()[:SHARED_WORDS]) for product in products}
        alike = len(starts) == 1 and starts != {()}
        return alike and len(products) <= MOST_SIZES and len({frozenset(galleries[each]) for each in products}) == 1

    return {photo for photo, products in owners.items() if len(products) >= fewest and not are_sizes(products)}
