import random
from pathlib import Path

import pytest
import ray
from support import all_tables, read_feed, rows, write_feed

import pinstripe
from pipelines.demo.drawing import Garment, draw_alone

MODELS = ("detect", "select", "describe")


def rerun(workspace, products=None, **options):
    feed = workspace / "demo-catalog" / "feed.csv"
    if products:
        write_feed(feed, products(read_feed(feed)))
    return pinstripe.run(feed, workspace=workspace, **{"merchant": "demo"} | options)


def computed(report):
    return [report.stage(name).computed for name in MODELS]


def test_an_unchanged_feed_needs_no_model_nor_even_ray(demo, demo_copy, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    report = rerun(demo_copy, products=lambda feed: feed[::-1])
    assert computed(report) == [0, 0, 0]
    assert [stage.stage for stage in report.stages if not stage.reused] == ["parse", "fetch", "publish"]
    assert all_tables(demo_copy) == all_tables(demo.workspace)


def test_only_a_new_product_meets_the_models_and_a_removed_one_goes(demo_copy):
    draw_alone(Garment("Dress", "plum", "dotted"), random.Random(7))[0].save(demo_copy / "demo-catalog" / "new.jpg")
    before = Path(pinstripe.status(workspace=demo_copy).published)
    report = rerun(demo_copy, lambda feed: [*feed[1:], {"id": "new", "title": "Dress", "image_link": "new.jpg"}])
    assert computed(report) == [1, 1, 1]
    assert [report.stage(name).reused for name in ("join", "propose", "rules", "index")] == [True, True, True, False]
    assert "3.3% of the products have changed" in report.stage("join").note
    for table, found in (("products", {"new"}), ("boxes", {"new"}), ("candidate_matches", set())):
        assert {row["product_id"] for row in rows(table, demo_copy)} & {"new", "D000"} == found
    assert Path(pinstripe.status(workspace=demo_copy).published) != before
    assert (before / "rules.parquet").exists()
    pinstripe.discover(workspace=demo_copy)
    assert {row["product_id"] for row in rows("candidate_matches", demo_copy)} & {"new", "D000"} == {"new"}


def test_a_new_title_is_selected_again_but_not_detected_again(demo_copy):
    report = rerun(demo_copy, lambda feed: [feed[0] | {"title": "Breton top"}, *feed[1:]], until="select")
    assert (report.stage("detect").computed, report.stage("select").computed) == (0, 1)


def test_boxes_of_a_half_run_are_not_mixed_with_older_decisions(demo_copy):
    rerun(demo_copy, until="detect")
    assert {box["is_main"] for box in rows("boxes", demo_copy)} == {True, False}
    rerun(demo_copy, lambda feed: feed[:1], until="detect", mode="complete")
    assert {(box["product_id"], box["is_main"]) for box in rows("boxes", demo_copy)} == {("D000", None)}


def test_a_merchant_is_published_only_once_its_ingest_has_finished(demo_copy):
    published = pinstripe.status(workspace=demo_copy).published
    rerun(demo_copy, merchant="other", until="select")
    rerun(demo_copy)
    assert pinstripe.status(workspace=demo_copy).published == published

    assert computed(rerun(demo_copy, merchant="other")) == [0, 0, 0]
    distances = {"demo": {}, "other": {}}
    for match in rows("candidate_matches", demo_copy):
        distances[match["merchant"]][match["candidate_id"], match["product_id"]] = match["distance"]
    assert distances["demo"] == distances["other"] != {}


def test_a_photo_that_many_products_share_is_kept_out_of_discovery(demo_copy):
    def with_one_photo(feed):
        return [row | {"image_link": feed[0]["image_link"], "additional_image_link": ""} for row in feed[:6]] + feed[6:]

    assert rerun(demo_copy, with_one_photo, until="join").stage("describe").drops["placeholder"] == 6
    assert len(rows("main_products", demo_copy)) == 60
    assert pinstripe.discover(workspace=demo_copy).stage("propose").taken == {"products": 54}


def test_a_deleted_database_is_published_again(demo_copy):
    (demo_copy / "pinstripe.db").unlink()
    rerun(demo_copy)
    assert (demo_copy / "pinstripe.db").stat().st_size > 100_000
