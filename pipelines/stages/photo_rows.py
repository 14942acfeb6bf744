"""Finding each photo's rows in the boxes table, which lists them together, product by product."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipelines.tables import CORNERS


@dataclass(frozen=True)
class PhotoRows:
    product_id: str
    position: int
    photo_hash: str
    rows: slice


def photo_rows(boxes: pa.Table) -> list[PhotoRows]:
    keys = ["product_id", "position", "photo_hash"]
    numbered = boxes.select(keys).append_column("row", pa.array(np.arange(len(boxes))))
    spans = numbered.group_by(keys).aggregate([("row", "min"), ("row", "max")]).sort_by("row_min")
    return [
        PhotoRows(span["product_id"], span["position"], span["photo_hash"], slice(span["row_min"], span["row_max"] + 1))
        for span in spans.to_pylist()
    ]


def corners(table: pa.Table) -> NDArray[np.float64]:
    return np.stack([table[column].to_numpy() for column in CORNERS], axis=1)
