"""One merchant's feeds, read as one snapshot. A bad row becomes a problem; a feed with no good row is an error."""

import gc
import os
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from pipelines.errors import PinstripeError
from pipelines.feeds import limits
from pipelines.feeds.formats import Field, Format, heading_key
from pipelines.feeds.grouping import Grouped, group
from pipelines.feeds.readers.base import Reader
from pipelines.feeds.recognise import format_name, recognise
from pipelines.feeds.rows import Rows
from pipelines.feeds.sources import Source, opened
from pipelines.links import is_link
from pipelines.settings import FetchSettings, ParseSettings
from pipelines.tables import TABLES

PROBLEMS = TABLES["feed_problems"].remove(0)
SKIPPED = ("malformed_row", "missing_id", "duplicate_id")


@dataclass(frozen=True)
class Feed:
    """`end` is the number after its last row's. With `rooted`, "/a.jpg" starts from `base` as "a.jpg" does."""

    name: str
    format: str
    mapping: dict[Field, list[str]]
    base: str
    rooted: bool
    may_repeat: bool
    end: int
    faults: list[tuple[int, str]]
    cut_at: int | None
    last_product: str | None = None


@dataclass(frozen=True)
class Catalog:
    """`photos` has each product's, in order, with the number of the `feed` that names it."""

    feeds: list[Feed]
    rows: int
    products: pa.Table
    photos: pa.Table
    problems: pa.Table


def read_feeds(paths: Sequence[str | os.PathLike[str]], settings: ParseSettings, fetch: FetchSettings) -> Catalog:
    with TemporaryFile() as scratch, ExitStack() as ending:
        # Rows are many short-lived lists, and searching them for cycles would take a fifth of the time.
        if gc.isenabled():
            gc.disable()
            ending.callback(gc.enable)
        return _catalog(paths, settings, fetch, Rows(scratch))


def _catalog(
    paths: Sequence[str | os.PathLike[str]], settings: ParseSettings, fetch: FetchSettings, rows: Rows
) -> Catalog:
    feeds = []
    for path in dict.fromkeys(os.fspath(each) for each in paths):
        with opened(path, fetch) as source:
            feeds.append(_read(source, settings, rows))
    feed_of_row = np.repeat(np.arange(len(feeds), dtype=np.int32), np.diff([0, *(feed.end for feed in feeds)]))
    lines, grouped = rows.pop("line"), group(rows, np.array([feed.may_repeat for feed in feeds])[feed_of_row])
    for feed, start in zip(feeds, [0, *(feed.end for feed in feeds)], strict=False):
        if grouped.product_of_row[start : feed.end].null_count == feed.end - start:
            raise _no_product(feed.name)
    photos = grouped.photos.append_column("feed", pa.array(feed_of_row[grouped.photos["row"].to_numpy()]))
    problems = _problems(feeds, pa.array([Path(feed.name).name for feed in feeds]).take(feed_of_row), lines, grouped)
    total = rows.count + sum(len(feed.faults) for feed in feeds)
    feeds = [replace(feed, last_product=grouped.product_of_row[feed.end - 1].as_py()) for feed in feeds]
    return Catalog(feeds, total, grouped.products, photos, problems)


def _no_product(name: str) -> PinstripeError:
    return PinstripeError(f"{name} holds no product: no row under its header is well formed and has an id")


def _read(source: Source, settings: ParseSettings, rows: Rows) -> Feed:
    start = rows.count
    try:
        reader, form = recognise(source, settings)
        seen = dict.fromkeys(reader.headings)
        for batch in reader.batches(form.uses, form.nested_variants):
            rows.add(batch, form)
            seen |= dict.fromkeys(batch.headings)
    except RecursionError:
        raise limits.exceeded(source.name, "levels of nesting", limits.NESTING) from None
    except (pa.ArrowException, zipfile.BadZipFile, ParseError, ValueError) as error:
        raise PinstripeError(f"{source.name} is cut off or damaged: {error}") from None
    if rows.count == start:
        raise _no_product(source.name)
    present = set(map(heading_key, seen))
    for field, names in settings.mapping.items():
        for name in (name for name in names if heading_key(name) not in present and "#" not in name):
            raise PinstripeError(f"parse.columns.{field}: {source.name} has no column {name!r}")
    return _described(source, settings, reader, form, list(seen), rows.count)


def _described(
    source: Source, settings: ParseSettings, reader: Reader, form: Format, seen: list[str], end: int
) -> Feed:
    mapping = defaultdict(list)
    for field in form.columns:
        for place in form.places(field, seen):
            mapping[field].append(seen[place])
    base = settings.photo_base or (form.photo_base if is_link(form.photo_base or "") else None)
    return Feed(
        name=source.name,
        format=format_name(source, reader, form),
        mapping=dict(mapping),
        base=_as_folder(base) if base else source.base,
        rooted=bool(settings.photo_base or form.photo_base),
        may_repeat=form.repeats,
        end=end,
        faults=reader.faults,
        cut_at=reader.cut_at,
    )


def _as_folder(base: str) -> str:
    path, mark, query = base.partition("?") if is_link(base) else (base, "", "")
    return f"{path.rstrip('/')}/{mark}{query}"


def _problems(feeds: list[Feed], names: pa.Array, lines: pa.Array, grouped: Grouped) -> pa.Table:
    unread = [(feed, line, "malformed_row", f"row skipped: {fault}") for feed in feeds for line, fault in feed.faults]
    unread += [(feed, feed.cut_at, "cut_off", "the file stops in the middle") for feed in feeds if feed.cut_at]
    listed = [(None, Path(feed.name).name, *rest) for feed, *rest in unread]
    parts = [pa.Table.from_pylist([dict(zip(PROBLEMS.names, row, strict=True)) for row in listed], PROBLEMS)]
    for status, rows, error in grouped.problems:
        texts = [pa.repeat(each, len(rows)) if isinstance(each, str) else each for each in (status, error)]
        parts.append(
            pa.table([grouped.product_of_row.take(rows), names.take(rows), lines.take(rows), *texts], schema=PROBLEMS)
        )
    return pa.concat_tables(parts).sort_by([("feed", "ascending"), ("line", "ascending")])
