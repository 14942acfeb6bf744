import os
import subprocess
import time

import pytest
from support import COMMAND, all_tables, database_of, query, read_feed, rows, write_feed

import pinstripe
from pipelines.stages.names import INGEST
from pipelines.workspace.layout import CATALOG, Workspace, merchant_scope


@pytest.fixture
def shop(demo_copy):
    feed = demo_copy / "demo-catalog" / "feed.csv"
    config = {"merchants": {name: {"feeds": [str(feed)]} for name in ("demo", "other")}}

    def stage(name, **options):
        merchants = ["demo"] if name in INGEST else []
        return pinstripe.stage(name, workspace=demo_copy, **{"merchants": merchants, "config": config} | options)

    stage.feed, stage.workspace, stage.config = feed, demo_copy, config
    return stage


def test_a_lone_stage_first_catches_up_with_what_another_run_has_changed(shop):
    assert [(each.stage, each.reused) for each in shop("describe").stages] == [("describe", True)]
    write_feed(shop.feed, read_feed(shop.feed)[1:])
    shop("parse")
    assert [each.stage for each in shop("describe").stages] == list(INGEST[1:])
    assert "D000" not in {row["product_id"] for row in rows("boxes", shop.workspace)}


def test_retired_products_leave_the_results_at_once_and_discovery_is_due_after_enough(shop):
    products = read_feed(shop.feed)
    for retired, due in ((2, False), (3, True)):
        write_feed(shop.feed, products[retired:])
        for name in ("parse", "describe"):
            shop(name)
        assert shop("publish").discovery_due == due
        gone, tables = {row["id"] for row in products[:retired]}, all_tables(shop.workspace)
        in_rules = {each["product_id"] for rule in tables["rules"] for each in rule["antecedent"] + rule["consequent"]}
        assert in_rules and not gone & (in_rules | {row["product_id"] for row in tables["candidate_matches"]})
        members = sum(row["is_member"] for row in tables["candidate_matches"])
        assert sum(row["members"] for row in tables["candidates"]) == members
        assert query(database_of(shop.workspace), "SELECT count(*) FROM rules") == [(len(tables["rules"]),)]


def test_half_a_discovery_is_never_published(shop):
    before = pinstripe.status(workspace=shop.workspace).published
    shop("propose", config={"propose": {"max_candidates": 3}})
    assert len(rows("candidates", shop.workspace)) == 3
    assert shop("publish").discovery_due
    assert pinstripe.status(workspace=shop.workspace).published == before


def test_another_merchant_does_not_wait_and_a_second_discovery_does(shop):
    workspace = Workspace.open(shop.workspace)
    with workspace.lock(merchant_scope("demo")), workspace.lock(CATALOG):
        assert shop("describe", merchants="other").stage("describe").taken == {"crops": 95}
        command = [COMMAND, "stage", "offer", "--workspace", shop.workspace]
        second = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
        assert "Waiting for another run's discovery" in second.stderr.readline()
    second.communicate(timeout=60)
    assert second.returncode == 0


def test_feeds_links_stay_out_of_the_records(shop):
    config = {"merchants": {"demo": {"feeds": ["https://shop.example/private-4711/feed.csv"]}}}
    assert "4711" not in shop("describe", config=config).model_dump_json()


def test_pruning_keeps_what_the_catalog_and_decisions_need(shop):
    store, products = Workspace.open(shop.workspace), read_feed(shop.feed)
    examples = {row["product_id"] for row in rows("candidate_patches", shop.workspace)}
    images = [row for row in rows("images", shop.workspace) if row["product_id"] not in examples]
    corrected, forgotten = images[0], images[-1]
    query(
        database_of(shop.workspace),
        "INSERT INTO box_corrections (merchant, product_id, photo_hash, main_boxes) "
        f"VALUES ('demo', '{corrected['product_id']}', '{corrected['photo_hash']}', '[]')",
    )
    kept = [row for row in products if row["id"] not in (corrected["product_id"], forgotten["product_id"])]
    # Twice, as the release before the current one stays.
    for price in ("1.00 EUR", "2.00 EUR"):
        write_feed(shop.feed, [row | {"price": price} for row in kept])
        pinstripe.run(workspace=shop.workspace, merchant="demo", config=shop.config | {"discover": {"min_change": 0}})
    (unused := store.cache("detect-older")).mkdir()
    (unused / "1-a.parquet").touch()
    tables = all_tables(shop.workspace)

    assert pinstripe.prune(workspace=shop.workspace).files == {}
    for file in store.store.rglob("*"):
        os.utime(file, (time.time() - 40 * 86_400,) * 2)
    planned = pinstripe.prune(workspace=shop.workspace, dry_run=True)
    assert pinstripe.prune(workspace=shop.workspace) == planned
    assert planned.files.keys() == {"photos", "cached results", "spaces"}
    assert [store.photo(each["photo_hash"]).exists() for each in (corrected, forgotten)] == [True, False]
    assert not list(unused.iterdir())
    assert all_tables(shop.workspace) == tables

    # With every stage's output gone, the caches alone give the same tables.
    (store.store / "stages" / merchant_scope("demo") / "state.json").unlink()
    again = pinstripe.run(workspace=shop.workspace, merchant="demo", config=shop.config)
    assert [again.stage(name).computed for name in INGEST[1:]] == [0, 0, 0, 0]
    assert all_tables(shop.workspace) == tables
