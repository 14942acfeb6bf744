"""Joining labels to the galleries and proposed boxes of a workspace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow.compute as pc

from pipelines.errors import PinstripeError
from pipelines.learning.box_table import Box, BoxRow, photos_named, read_box_table
from pipelines.product_finder import Product
from pipelines.stages.corrections import corrected_boxes
from pipelines.stages.select import galleries_of
from pipelines.workers.jobs import Example
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import merchant_states, read_tables

_READ = {"parse": "products", "fetch": "images", "detect": "boxes"}


def label_rows(path: Path, merchant: str | None, encoding: str) -> list[BoxRow]:
    """`merchant` stands in where the table names none."""
    rows = read_box_table(path, encoding)
    for row in rows:
        if "product_id" not in row.photo:
            raise PinstripeError(f"{row.place}: a label needs a product_id, as one photo may sell several products")
        if merchant:
            row.photo.setdefault("merchant", merchant)
    return rows


def correction_rows(workspace: Workspace) -> Iterator[BoxRow]:
    from pipelines.database.location import open_database

    for row in open_database(workspace).rows("box_corrections"):
        photo = {column: row[column] for column in ("merchant", "product_id", "photo_hash")}
        rows = [BoxRow("box_corrections", photo, box) for box in corrected_boxes(row)]
        yield from rows or [BoxRow("box_corrections", photo, None)]


class Catalog:
    """The workspace's galleries, as `detect` last left them."""

    def __init__(self, workspace: Workspace) -> None:
        # Not the latest boxes: `select` has moved the main ones among those.
        outputs = [
            {name: state.stages[stage].outputs[name] for stage, name in _READ.items()}
            for state in merchant_states(workspace)
            if "detect" in state.stages
        ]
        if not outputs:
            raise PinstripeError(f"{workspace.root} has no boxes yet: run the feed first, at least `--until detect`")
        self._products, images, self._boxes = (
            read_tables(workspace.root / each[name].path for each in outputs) for name in _READ.values()
        )
        self._images = images.filter(pc.field("status") == "ok").drop_columns(["variant_ids", "error"]).to_pylist()

    def examples(self, tables: Iterable[Iterable[BoxRow]]) -> tuple[list[Example], Counter[str]]:
        """The labelled products, and what was dropped. For one photo, a later table overrules an earlier one."""
        truth: dict[Product, dict[str, list[Box]]] = defaultdict(dict)
        drops: Counter[str] = Counter()
        for rows in tables:
            for (product, photo_hash), boxes in self._truth(rows, drops).items():
                truth[product][photo_hash] = boxes

        examples = []
        for merchant in sorted({merchant for merchant, _ in truth}):
            ids = [product_id for owner, product_id in truth if owner == merchant]
            labelled = (pc.field("merchant") == merchant) & pc.field("product_id").isin(ids)
            for product_id, gallery in galleries_of(
                self._products.filter(labelled), self._boxes.filter(labelled)
            ).items():
                boxes_of = [truth[merchant, product_id].get(photo.photo_hash) for photo in gallery.photos]
                if any(boxes is not None for boxes in boxes_of):
                    examples.append(Example(gallery, boxes_of))
        drops["product_not_detected_yet"] = len(truth) - len(examples)
        return examples, +drops

    def _truth(self, rows: Iterable[BoxRow], drops: Counter[str]) -> dict[tuple[Product, str], list[Box]]:
        truth: dict[tuple[Product, str], list[Box]] = {}
        for row, images in photos_named(rows, self._images):
            if len({image["merchant"] for image in images}) > 1:
                raise PinstripeError(f"{row.place}: several merchants have this product: say which with --merchant")
            if len({image["photo_hash"] for image in images}) > 1:
                raise PinstripeError(f"{row.place}: this source is a video: name the frame by position or photo_hash")
            drops["label_of_unknown_photo"] += not images
            for image in images[:1]:
                boxes = truth.setdefault(((image["merchant"], image["product_id"]), image["photo_hash"]), [])
                if row.box and row.is_main and row.box not in boxes:
                    boxes.append(row.box)
        return truth
