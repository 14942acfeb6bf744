"""parse: the feeds become products and references to their photos."""

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.batches import batches
from pipelines.feeds.catalog import Catalog, read_feeds
from pipelines.feeds.merging import merged, without
from pipelines.settings import ParseSettings
from pipelines.stages.base import Stage, Step
from pipelines.tables import TABLES
from pipelines.workspace.files import Place, parquet_writer
from pipelines.workspace.state import Outcome, read_tables

# `folder` is what a relative source starts from: a folder, a link or an object's address.
REFERENCES = pa.schema(
    {
        "product_id": pa.string(),
        "source": pa.string(),
        "folder": pa.string(),
        "variant_ids": pa.list_(pa.string()),
    }
)
_SCHEMAS = {"products": TABLES["products"], "references": REFERENCES}
ROWS_AT_ONCE = 65_536


def parse(step: Step) -> Outcome:
    job = step.job
    settings = job.settings.parse_of(job.merchant)
    catalog = read_feeds(job.feeds, settings, job.settings.fetch)
    tables, note = (_owned(catalog.products, job.merchant), _references(catalog)), None
    drops = {each["values"]: each["counts"] for each in catalog.problems["status"].value_counts().to_pylist()}
    if step.previous:
        earlier = read_tables([step.previous["products"]]), read_tables([step.previous["references"]])
        ids = earlier[0]["product_id"].combine_chunks()
        missing = pc.is_in(ids, catalog.products["product_id"].combine_chunks()).false_count
        if doubt := _doubt(catalog, settings, len(ids)):
            note = f"nothing was retired, though {missing:,} products are missing: {doubt}" if missing else None
        if doubt or settings.mode == "delta":
            given = tables[0].cast(TABLES["products"]), tables[1].cast(REFERENCES)
            # The last row of a feed that is cut off may end in half a link.
            cut = pa.array([feed.last_product for feed in catalog.feeds if feed.cut_at], pa.string())
            tables = merged(earlier, without(given, cut.filter(pc.is_in(cut, ids))))
        else:
            drops["retired"] = missing
    for (name, schema), table in zip(_SCHEMAS.items(), tables, strict=True):
        _write_in_order(table, schema, step.folder / f"{name}.parquet")
    step.write("feed_problems", _owned(catalog.problems, job.merchant).cast(TABLES["feed_problems"]))
    return Outcome(taken={"rows": catalog.rows}, made={"products": len(tables[0])}, drops=drops, note=note)


def _doubt(catalog: Catalog, settings: ParseSettings, before: int) -> str | None:
    """Why these feeds may not be all of the merchant's products."""
    if cut := [feed for feed in catalog.feeds if feed.cut_at]:
        return f"{cut[0].name} is cut off at line {cut[0].cut_at:,}"
    if settings.mode == "guarded" and len(catalog.products) < settings.min_share * before:
        return f"there are {len(catalog.products):,} where there were {before:,}. If that is right, use --mode complete"
    return None


def _owned(table: pa.Table, merchant: str) -> pa.Table:
    return table.add_column(0, "merchant", pa.repeat(merchant, len(table)))


def _write_in_order(table: pa.Table, schema: pa.Schema, path: Place) -> None:
    """A part at a time: with its text spelt out, the table is several times the size."""
    order = pc.sort_indices(table["product_id"].combine_chunks())
    with parquet_writer(path, schema, use_dictionary=False) as writer:
        for some in batches(order, ROWS_AT_ONCE):
            writer.write_table(table.take(some).cast(schema))


def _references(catalog: Catalog) -> pa.Table:
    photos, feeds = catalog.photos, catalog.feeds
    sources = photos["source"]
    if any(rooted := [feed.rooted for feed in feeds]):
        sources = sources.cast(pa.string())
        relative = pc.replace_substring_regex(sources, "^/([^/])", r"\1")
        sources = pc.if_else(pa.array(rooted).take(photos["feed"]), relative, sources)
    folders = pa.DictionaryArray.from_arrays(photos["feed"].combine_chunks(), [feed.base for feed in feeds])
    return pa.table([photos["product_id"], sources, folders, photos["variant_ids"]], REFERENCES.names)


PARSE = Stage("parse", parse, reads=(), writes=("products", "feed_problems", "references"), outside=True)
