"""One merchant's products, gathered from feed rows with the variants of a style grouped."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PhotoReference:
    """A link or path as the feed wrote it, and the folder that a path starts from."""

    source: str
    folder: Path
    is_video: bool = False


@dataclass
class Product:
    product_id: str
    title: str = ""
    description: str = ""
    categories: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    price: float | None = None
    currency: str | None = None
    variant_ids: list[str] = field(default_factory=list)
    photos: dict[PhotoReference, list[str]] = field(default_factory=dict)

    def absorb(self, variant: "Product") -> None:
        """The first variant to give a text or a price gives the product's; the lists grow."""
        self.title = self.title or variant.title
        self.description = self.description or variant.description
        if self.price is None:
            self.price, self.currency = variant.price, variant.currency
        self.categories = list(dict.fromkeys(self.categories + variant.categories))
        self.tags = list(dict.fromkeys(self.tags + variant.tags))
        self.variant_ids += variant.variant_ids
        for photo, variant_ids in variant.photos.items():
            self.photos.setdefault(photo, []).extend(variant_ids)


@dataclass(frozen=True)
class Problem:
    feed: str
    line: int
    product_id: str | None
    status: str
    error: str


@dataclass
class Catalog:
    format: str = ""
    rows: int = 0
    products: dict[str, Product] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def add(self, variant: Product) -> None:
        self.products.setdefault(variant.product_id, Product(variant.product_id)).absorb(variant)

    def distinct_photos(self) -> int:
        return len({photo for product in self.products.values() for photo in product.photos if not photo.is_video})

    def problem_counts(self) -> dict[str, int]:
        return dict(Counter(problem.status for problem in self.problems))
