"""Commands and views at two sizes, tenfold apart: `python -m benchmarks.wide FEED WORKSPACE SCRATCH`.

WORKSPACE holds FEED's run under default settings. What takes much more than ten times as long grows too fast.
"""

import csv
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pinstripe
from benchmarks.enlarge import enlarge
from benchmarks.review import accept_attributes
from benchmarks.timing import command, seconds_of
from pipelines.database.location import remembered_database
from pipelines.workspace.layout import Workspace

VIEWS = ("attribute_percentiles", "product_top_attributes", "product_attribute_matrix")

Timed = Iterator[tuple[str, Callable[[], object]]]


def _ingest(feed: Path, source: Path, folder: Path, times: int) -> Timed:
    """The copies share their photos, so no model runs: this is all that the driver does around the models."""
    shutil.copytree(source / "store", folder / "store", ignore=shutil.ignore_patterns("stages"))
    shutil.copy(source / "workspace.json", folder)
    rows = list(csv.DictReader(feed.read_text(encoding="utf-8").splitlines()))
    with (copy := folder / "feed.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"id": f"{number}-{row['id']}"} for number in range(times) for row in rows)
    config = f'[parse]\nphoto_base = "{feed.resolve().parent}"\n[describe]\nplaceholder_products = 1000'
    (settings := folder / "settings.toml").write_text(config)
    yield "inspect", partial(command, "inspect", copy)
    for name in ("run --until describe, photos known", "the same again"):
        yield name, partial(command, "run", copy, "--until=describe", "--workspace", folder, "--config", settings)


def _catalog(source: Path, folder: Path, times: int) -> Timed:
    enlarge(source, folder, times * sum(pinstripe.status(workspace=source).merchants.values()))

    def cli(*arguments: object) -> Callable[[], None]:
        return partial(command, *arguments, "--workspace", folder)

    def view(name: str) -> None:
        with remembered_database(Workspace.open(folder)).reading() as transaction:
            transaction.connection.exec_driver_sql(f"SELECT * FROM {name}").all()

    for stage in ("join", "propose", "rules", "index", "publish"):
        yield f"stage {stage}", cli("stage", stage)
    accept_attributes(folder)
    product = pinstripe.read_table("products", workspace=folder)["product_id"][0].as_py()
    yield "stage offer", cli("stage", "offer")
    yield "stage publish, again", cli("stage", "publish")
    yield "status", cli("status")
    yield "recommend", cli("recommend", product)
    pinstripe.recommend(product, workspace=folder)
    yield "recommend(), 100 calls", lambda: [pinstripe.recommend(product, workspace=folder) for _ in range(100)]
    for table, suffix in (("boxes", "csv"), ("rules", "parquet"), ("rules", "jsonl")):
        yield f"export {table} as {suffix}", cli("export", table, "--output", folder / f"out.{suffix}")
    yield "writeback", cli("writeback", "--output", folder / "out.xml")
    yield "prune", cli("prune", "--keep-days=0", "--dry-run")
    yield from ((name, partial(view, name)) for name in VIEWS)


def main(feed: Path, source: Path, scratch: Path) -> None:
    seconds: dict[str, list[float]] = {}
    for times in (1, 10):
        for part in (
            _ingest(feed, source, scratch / f"feed-{times}", times),
            _catalog(source, scratch / f"{times}", times),
        ):
            for name, work in part:
                seconds.setdefault(name, []).append(seconds_of(work))
    for name, (small, large) in seconds.items():
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
