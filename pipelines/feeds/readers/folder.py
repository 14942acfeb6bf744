"""A plain folder of photos."""

from collections import Counter
from pathlib import Path

from pipelines.errors import PinstripeError
from pipelines.feeds.readers.nested import Records

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".tif", ".tiff", ".bmp"}
LARGEST_GALLERY = 12


def photos_in(folder: Path) -> list[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if photos := sorted(path for path in found if not any(part.startswith(".") for part in path.parts)):
        return photos
    raise PinstripeError(f"{folder} is a folder with no photos in it: name the feed's file")


def are_galleries(photos: list[Path]) -> bool:
    """Whether the subfolders are small enough to be products, and not categories."""
    sizes = Counter(path.parent for path in photos if len(path.parts) > 1)
    return bool(sizes) and max(sizes.values()) <= LARGEST_GALLERY


def folder_records(photos: list[Path], galleries: bool) -> Records:
    stems = Counter(path.with_suffix("") for path in photos)
    for number, path in enumerate(photos, 1):
        own = path if stems[path.with_suffix("")] > 1 else path.with_suffix("")
        product = path.parent if galleries and len(path.parts) > 1 else own
        yield (
            number,
            {"id": product.as_posix(), "image_link": path.as_posix(), "product_type": " > ".join(product.parent.parts)},
        )
