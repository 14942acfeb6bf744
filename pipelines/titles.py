"""The text that tells the main-product model what is being sold."""

from collections.abc import Sequence


def product_text(title: str, categories: Sequence[str]) -> str:
    """The title, then the most specific part of the first category."""
    leaf = categories[0].rpartition(">")[2].strip() if categories else ""
    return ". ".join(part for part in (title, leaf) if part)
