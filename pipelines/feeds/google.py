"""Google Merchant feeds in CSV or TSV."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.errors import PinstripeError
from pipelines.feeds.catalog import Catalog, PhotoReference, Problem, Product
from pipelines.feeds.delimited import DelimitedFile, Row
from pipelines.feeds.values import clean_text, parse_price, split_categories, split_list, split_photos
from pipelines.settings import ParseSettings

_TAG_COLUMNS = ("tags", "color", "material", "pattern")
_VIDEO_COLUMNS = ("video_link", "video", "video[0].url")


def read_feeds(paths: Sequence[Path], settings: ParseSettings) -> Catalog:
    """The feeds together, as one snapshot. A bad row becomes a problem; a feed with no good row is an error."""
    catalog = Catalog()
    first_seen: dict[tuple[str, str], str] = {}
    for path in dict.fromkeys(paths):
        file = DelimitedFile(
            path,
            settings.encoding,
            lambda columns: {"id", "image_link"} <= set(columns),
            "the Google Merchant columns id and image_link",
        )
        catalog.format = "google_tsv" if file.separator == "\t" else "google_csv"
        folder, usable = path.absolute().parent, 0
        for row in file.rows():
            catalog.rows += 1
            usable += bool(row.first("id"))
            problems = _add_row(catalog, row, folder, first_seen, f"{path.name} line {row.line}")
            product_id = row.first("item_group_id", "id") or None
            catalog.problems += [Problem(path.name, row.line, product_id, *problem) for problem in problems]
        if not usable:
            raise PinstripeError(f"{path} holds no product: no row under its header is well formed and has an id")
    return catalog


def _add_row(
    catalog: Catalog, row: Row, folder: Path, first_seen: dict[tuple[str, str], str], place: str
) -> list[tuple[str, str]]:
    """Add the row if it can be used, and return a status and a message for each thing that is wrong with it."""
    if row.fault:
        return [("malformed_row", f"row skipped: {row.fault}")]
    if not row.first("id"):
        return [("missing_id", "row skipped: it has no id")]
    variant = _variant(row, folder)
    identity = (variant.product_id, row.first("id"))
    if identity in first_seen:
        return [("duplicate_id", f"row skipped: {first_seen[identity]} has the same id")]
    first_seen[identity] = place

    problems = []
    if price := row.first("price"):
        try:
            variant.price, variant.currency = parse_price(price, row.first("currency"))
        except ValueError as error:
            problems.append(("bad_price", f"price left empty: {error}"))
    if not variant.photos:
        problems.append(("no_photo", "the row names no photo"))
    catalog.add(variant)
    return problems


def _variant(row: Row, folder: Path) -> Product:
    def values(*columns: str) -> list[str]:
        return [cell for column in columns for cell in row.cells.get(column, [])]

    sources = values("image_link") + [each for cell in values("additional_image_link") for each in split_photos(cell)]
    videos = [each for cell in values(*_VIDEO_COLUMNS) for each in split_photos(cell)]
    return Product(
        product_id=row.first("item_group_id", "id"),
        title=clean_text(row.first("title")),
        description=clean_text(row.first("description")),
        categories=[
            *(category for cell in values("product_type") for category in split_categories(clean_text(cell))),
            *map(clean_text, values("google_product_category")),
        ],
        tags=[tag for cell in values(*_TAG_COLUMNS) for tag in split_list(clean_text(cell))],
        variant_ids=[row.first("id")],
        photos={PhotoReference(each, folder, each not in sources): [row.first("id")] for each in sources + videos},
    )
