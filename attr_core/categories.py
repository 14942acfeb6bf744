"""Products' categories, which are paths such as "Women > Tops". Needs no torch."""

from collections.abc import Collection, Iterable


def paths_of(categories: Iterable[str]) -> list[str]:
    """With one way of spacing."""
    return [" > ".join(part.strip() for part in category.split(">")) for category in categories]


def levels_of(categories: Iterable[str]) -> set[str]:
    """A product in "Women > Tops" is also in "Women"."""
    paths = (path.split(" > ") for path in paths_of(categories))
    return {" > ".join(parts[:depth]) for parts in paths for depth in range(1, len(parts) + 1)}


def is_allowed(levels: set[str], allowed: Collection[str], barred: Collection[str]) -> bool:
    return levels.isdisjoint(barred) and not (allowed and levels.isdisjoint(allowed))
