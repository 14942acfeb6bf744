"""The accepted attributes as a Google Merchant supplemental feed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from pipelines.errors import PinstripeError
from pipelines.export import write_csv, write_file
from pipelines.settings import Config, load_settings
from pipelines.workspace.layout import Workspace

SECTION, DETAIL = "Style", "Feature"


def writeback(
    output: str | os.PathLike[str],
    *,
    workspace: str | os.PathLike[str] = "workspace",
    merchant: str | None = None,
    config: Config = None,
) -> int:
    """Write a `.csv` or `.xml` feed with a row for each variant whose photo matched, and return their number."""
    from sqlalchemy import select

    from pipelines.database.location import open_database

    write = {".csv": _write_csv, ".xml": _write_xml}.get(Path(output).suffix.lower())
    if write is None:
        raise PinstripeError(f"the output's name must end in .csv or .xml: {output}")
    database = open_database(Workspace.open(workspace, load_settings(config).database))
    with database.reading() as transaction:
        merchants = sorted(transaction.connection.scalars(select(transaction.table("products").c.merchant).distinct()))
        if merchant not in merchants and (merchant or len(merchants) != 1):
            known = f"choose from {', '.join(merchants)}" if merchants else "nothing is published yet"
            raise PinstripeError(f"a supplemental feed is one merchant's: {known}")
        names = {row["attribute_id"]: row["name"] for row in transaction.rows("attributes")}
        assigned, images, products = (
            transaction.rows(name, merchant=merchant or merchants[0])
            for name in ("product_attributes", "images", "products")
        )

    telling, details = _telling_photos(images), defaultdict(list)
    variants = {row["product_id"]: row["variant_ids"] or [row["product_id"]] for row in products}
    for row in assigned:
        photos = telling[row["product_id"]]
        for variant in variants.get(row["product_id"], []):
            if not photos.get(variant, photos.get("", set())).isdisjoint(row["photo_hashes"]):
                details[variant].append(names[row["attribute_id"]])
    rows = {variant: sorted(details[variant]) for variant in sorted(details)}
    write_file(Path(output), lambda path: write(rows, path))
    return len(rows)


def _telling_photos(images: Iterable[dict[str, Any]]) -> dict[str, dict[str, set[str]]]:
    """By product and variant, the photos that fewest variants share: one that all list says nothing of a colourway."""
    listed = defaultdict(list)
    for image in images:
        # Under "" are the product's own, which stand for a variant that has none.
        for variant in image["variant_ids"] or [""]:
            listed[image["product_id"], variant].append((len(set(image["variant_ids"])), image["photo_hash"]))
    telling: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for (product_id, variant), photos in listed.items():
        fewest = min(sharers for sharers, _ in photos)
        telling[product_id][variant] = {photo for sharers, photo in photos if sharers == fewest}
    return telling


def _write_csv(rows: dict[str, list[str]], path: Path) -> None:
    def detail(name: str) -> str:
        quoted = '"' + name.replace('"', '""') + '"' if re.search('[:,"]', name) else name
        return f"{SECTION}:{DETAIL}:{quoted}"

    write_csv(
        pa.table({"id": list(rows), "product_detail": [",".join(map(detail, each)) for each in rows.values()]}), path
    )


def _write_xml(rows: dict[str, list[str]], path: Path) -> None:
    feed = ElementTree.Element("rss", {"version": "2.0", "xmlns:g": "http://base.google.com/ns/1.0"})
    channel = ElementTree.SubElement(feed, "channel")
    ElementTree.SubElement(channel, "title").text = "Visual attributes"
    for variant, names in rows.items():
        item = ElementTree.SubElement(channel, "item")
        ElementTree.SubElement(item, "g:id").text = variant
        for name in names:
            detail = ElementTree.SubElement(item, "g:product_detail")
            for tag, text in (("section_name", SECTION), ("attribute_name", DETAIL), ("attribute_value", name)):
                ElementTree.SubElement(detail, f"g:{tag}").text = text
    ElementTree.indent(feed)
    ElementTree.ElementTree(feed).write(path, encoding="utf-8", xml_declaration=True)
