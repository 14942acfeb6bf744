"""Choosing a reader and a format by a feed's content."""

import codecs
import re
from dataclasses import replace
from functools import partial

from pipelines.errors import PinstripeError
from pipelines.feeds import limits
from pipelines.feeds.formats import Format, choose_format, heading_key, known_formats
from pipelines.feeds.readers import folder, nested
from pipelines.feeds.readers.base import IsHeader, NoHeaderError, Reader, open_text
from pipelines.feeds.readers.delimited import Delimited
from pipelines.feeds.readers.markup import xml_records
from pipelines.feeds.sources import Source
from pipelines.settings import ParseSettings

HEADINGS_SHOWN = 25
_META = ("fb_product_category", "quantity_to_sell_on_facebook")


def recognise(source: Source, settings: ParseSettings) -> tuple[Reader, Format]:
    if source.path.is_dir():
        photos = folder.photos_in(source.path)
        galleries = settings.format == "gallery_folders" if settings.format else folder.are_galleries(photos)
        kind = "gallery_folders" if galleries else "photo_folder"
        reader: Reader = nested.Nested(kind, source.name, lambda _: folder.folder_records(photos, galleries))
        return reader, replace(known_formats()["google"], name="plain", repeats=True, list_separator="\n")

    choose = partial(choose_format, name=settings.format, mapping=settings.mapping)
    try:
        reader = _reader(source, settings, lambda headings: choose(headings) is not None)
        if not (found := choose(reader.headings)):
            raise NoHeaderError(reader.headings)
    except NoHeaderError as error:
        headings = ", ".join(repr(each[:40]) for each in error.args[0][:HEADINGS_SHOWN])
        if not headings:
            raise PinstripeError(f"{source.name} is empty") from None
        raise PinstripeError(
            f"{source.name} has no header with a known id column and photo column, only {headings}: "
            "name them in parse.columns, as variant_id and photos"
        ) from None
    return reader, found


def _reader(source: Source, settings: ParseSettings, is_header: IsHeader) -> Reader:
    path, name, encoding = source.path, source.name, settings.encoding
    with path.open("rb") as file:
        start = file.read(200)
    if start.startswith(b"PAR1"):
        return nested.Nested("parquet", name, lambda _: nested.parquet_records(path))
    if start.startswith(b"PK\3\4"):
        from pipelines.feeds.readers.spreadsheet import Spreadsheet

        return Spreadsheet(path, is_header)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise PinstripeError(f"{name} is an old or encrypted Excel file: save it as .xlsx or CSV")
    if encoding == "utf-8" and (declared := re.search(rb"<\?xml[^>]+encoding=[\"']([\w-]+)", start)):
        try:
            encoding = codecs.lookup(declared[1].decode()).name
        except LookupError:
            raise PinstripeError(f"{name} declares an unknown encoding: set parse.encoding") from None
    with open_text(path, name, encoding) as text:
        head = text.read(4 * limits.CELL_CHARACTERS).lstrip("\ufeff \t\r\n")
    if re.match(r"(?i)<(!doctype html|html)", head):
        raise PinstripeError(f"{name} is a web page, not a feed")
    if head.startswith("<"):
        kind = {"rss": "rss", "feed": "atom"}.get((re.findall(r"<(?:\w+:)?(\w+)", head[:2000]) or [""])[0], "xml")
        return nested.Nested(kind, name, partial(xml_records, path, name, encoding, settings.records))
    if re.match(r'\{\s*["}]|\[\s*[\[{\]]', head):
        if nested.is_json_lines(head, settings.records):
            return nested.Nested("jsonl", name, partial(nested.json_lines, path, name, encoding))
        return nested.Nested("json", name, lambda _: nested.json_records(path, name, encoding, settings.records))
    return Delimited(path, name, encoding, is_header)


def format_name(source: Source, reader: Reader, found: Format) -> str:
    """Such as google_rss, shopify_csv_old or awin_csv_gzip."""
    keys, system, age = set(map(heading_key, reader.headings)), found.name.removesuffix("_api"), ""
    if system == "google" and reader.kind not in ("rss", "atom") and not keys.isdisjoint(map(heading_key, _META)):
        system = "meta"
    if found.name == "shopify":
        age = "old" if "handle" in keys else "new"
    return "_".join(part for part in (system, reader.kind, age, source.packing) if part not in ("", "plain"))
