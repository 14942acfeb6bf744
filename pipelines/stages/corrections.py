"""People's corrections of main boxes, which overrule `select`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pipelines.errors import PinstripeError
from pipelines.learning.box_table import Box, checked_box
from pipelines.stages.photo_rows import photo_rows
from pipelines.tables import CORNERS

LABEL = "corrected"


def corrected_boxes(row: Mapping[str, Any]) -> list[Box]:
    """From a row of `box_corrections`, which users may write themselves."""
    place = f"box_corrections, product {row['product_id']}"
    try:
        return [checked_box(place, box) for box in row["main_boxes"]]
    except (TypeError, ValueError):
        raise PinstripeError(f"{place}: main_boxes is not a list of [x0, y0, x1, y1]") from None


def apply_corrections(
    boxes: pa.Table, products: pa.Table, rows: Iterable[Mapping[str, Any]]
) -> tuple[pa.Table, pa.Table]:
    """One merchant's `boxes` and `main_products`. A corrected photo keeps its boxes, and gains the main ones."""
    wanted = {(row["product_id"], row["photo_hash"]): corrected_boxes(row) for row in rows}
    if not wanted or not len(boxes):
        return boxes, products
    is_main, added, places = boxes["is_main"].to_numpy().copy(), [], list(range(len(boxes)))
    shown, unsure = dict.fromkeys(products["product_id"].to_pylist(), 0), set()
    for photo in photo_rows(boxes):
        if (main := wanted.get((photo.product_id, photo.photo_hash))) is None:
            unsure.add(photo.product_id)
        else:
            is_main[photo.rows] = False
            row = boxes.slice(photo.rows.start, 1).to_pylist()[0]
            row |= {"label": LABEL, "score": 1, "main_score": 1, "is_main": True}
            added += [row | dict(zip(CORNERS, box, strict=True)) for box in main]
            places += [photo.rows.stop - 1] * len(main)
        shown[photo.product_id] += bool(main or is_main[photo.rows].any())
    boxes = boxes.set_column(boxes.column_names.index("is_main"), "is_main", pa.array(is_main))
    boxes = pa.concat_tables([boxes, pa.Table.from_pylist(added, boxes.schema)]).take(np.argsort(places, kind="stable"))
    summaries = products.to_pylist()
    for row in summaries:
        row["photos_with_product"] = shown[row["product_id"]]
        row["confidence"] = row["confidence"] if row["product_id"] in unsure else 1
    return boxes, pa.Table.from_pylist(summaries, products.schema)
