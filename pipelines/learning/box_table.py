"""Tables of boxes that users write: their labels, or their own detector's output."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines.errors import PinstripeError
from pipelines.feeds.records import Header, Record, read_records
from pipelines.links import without_credentials
from pipelines.tables import CORNERS

Box = tuple[float, ...]

# Detectors' boxes often reach a little past the photo's edge; pixels and percentages reach much further.
OVERHANG = 0.25
_TRUTH_OF = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


@dataclass(frozen=True)
class BoxRow:
    """`photo` has the columns of the images table that name the photo, as text. No `box` says that it has none."""

    place: str
    photo: dict[str, str]
    box: Box | None
    is_main: bool = True
    label: str = ""
    score: float = 1


def read_box_table(path: Path, encoding: str = "utf-8") -> list[BoxRow]:
    header = Header(lambda columns: set(CORNERS) <= set(columns), "the columns x0, y0, x1 and y1")
    records = read_records(path, encoding, "boxes", header, {".json": _galleries})
    return [_row(f"{path} {place}", cells) for place, cells in records]


def _galleries(path: Path) -> Iterator[tuple[str, Record]]:
    """For each product's id, a box or null for each of its photos."""
    for product_id, gallery in json.loads(path.read_bytes()).items():
        for position, box in enumerate(gallery):
            corners = dict(zip(CORNERS, box or [None] * 4, strict=True))
            yield f"product {product_id}", {"product_id": product_id, "position": position, **corners}


def _row(place: str, cells: Mapping[str, str]) -> BoxRow:
    def number(column: str) -> float:
        try:
            return float(cells[column].replace(",", "."))
        except ValueError:
            raise PinstripeError(f"{place}: {column} is {cells[column]!r}, not a number") from None

    if not set(CORNERS) <= set(cells):
        raise PinstripeError(f"{place}: the columns x0, y0, x1 and y1 are needed, if only empty")
    photo = {column: cells[column] for column in ("merchant", "product_id") if cells.get(column)}
    if cells.get("photo_hash"):
        photo["photo_hash"] = cells["photo_hash"]
    elif cells.get("source"):
        photo["source"] = without_credentials(cells["source"])
    elif cells.get("position") and "product_id" in photo:
        photo["position"] = f"{number('position'):g}"
    else:
        raise PinstripeError(f"{place}: name the photo by photo_hash, by source, or by product_id and position")
    is_main = _TRUTH_OF.get(cells.get("is_main", "true").lower())
    if is_main is None:
        raise PinstripeError(f"{place}: is_main is {cells['is_main']!r}, not true or false")
    box = checked_box(place, [number(corner) for corner in CORNERS]) if any(map(cells.get, CORNERS)) else None
    return BoxRow(place, photo, box, is_main, cells.get("label", ""), number("score") if cells.get("score") else 1)


def checked_box(place: str, corners: Sequence[float]) -> Box:
    if not all(-OVERHANG <= corner <= 1 + OVERHANG for corner in corners):
        raise PinstripeError(f"{place}: a box is in fractions of the photo, from 0 to 1, not {list(corners)}")
    x0, y0, x1, y1 = box = tuple(min(1.0, max(0.0, corner)) for corner in corners)
    if x0 >= x1 or y0 >= y1:
        raise PinstripeError(f"{place}: x1 and y1 are the box's far corner, so must be above x0 and y0")
    return box


def photos_named(rows: Iterable[BoxRow], images: Sequence[Record]) -> Iterator[tuple[BoxRow, list[Record]]]:
    """Each row, with the rows of the images table that it names."""
    indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[Record]]] = {}
    for row in rows:
        if (columns := tuple(row.photo)) not in indexes:
            indexes[columns] = defaultdict(list)
            for image in images:
                indexes[columns][tuple(str(image[column]) for column in columns)].append(image)
        yield row, indexes[columns].get(tuple(row.photo.values()), [])
