import json

import pytest
from accuracy import product_accuracy
from support import all_tables, cli, photo_bytes, read_feed, rows, write_feed

import pinstripe
from pipelines.tables import CATALOG_TABLES


def test_one_product_by_link_with_a_word_of_the_users_own(demo, server, tmp_path):
    server.answers["/dress"] = [(200, {}, (demo.catalog / "images" / "D002-0.jpg").read_bytes())]
    server.answers["/blank"] = [(200, {}, photo_bytes("white"))]
    links = {"image_link": f"{server.url}/dress", "additional_image_link": f"{server.url}/gone,{server.url}/blank"}
    write_feed(tmp_path / "feed.csv", [{"id": "1", "title": "Dress"} | links])
    (tmp_path / "settings.toml").write_text(
        "fetch.allow_hosts = ['127.0.0.1']\ndetect.extra_vocabulary = ['red and white striped dress']"
    )
    # A package of the user's own, in the folder that they work in, must not shadow Pinstripe's in the workers.
    (tmp_path / "pipelines").mkdir()
    (tmp_path / "pipelines" / "__init__.py").touch()

    summary = cli("run", "feed.csv", "--config", "settings.toml", cwd=tmp_path).stdout
    assert "no candidates: an attribute needs 5 products" in summary
    tables = all_tables(tmp_path / "workspace")
    assert all(tables[name] == [] for name in CATALOG_TABLES)
    assert "red and white striped dress" in [box["label"] for box in tables["boxes"] if box["position"] == 0]
    assert [box["position"] for box in tables["boxes"] if box["is_main"]] == [0]
    assert {box["position"] for box in tables["boxes"] if box["label"] == "whole photo"} == {0, 2}


def test_a_feed_whose_photos_all_fail_ends_well(tmp_path):
    feed = write_feed(tmp_path / "feed.csv", [{"id": "1", "image_link": "absent.jpg"}])
    report = pinstripe.run(feed, workspace=tmp_path / "workspace")
    assert (report.status, report.stage("select").drops) == ("done", {"product_without_photo": 1})
    assert rows("boxes", tmp_path / "workspace") == []


def test_a_detector_that_cannot_be_loaded_is_a_clear_error(demo, tmp_path):
    config = {"detect": {"model": "facebook/dinov2-small"}}
    with pytest.raises(pinstripe.PinstripeError, match="not an object detector"):
        pinstripe.run(demo.catalog / "feed.csv", workspace=tmp_path, config=config)


def test_real_photos(shared_data, tmp_path):
    luma = shared_data / "luma"
    products = read_feed(luma / "feed.csv")[::7]
    for product in products:
        for column in ("image_link", "additional_image_link"):
            product[column] = ",".join(str(luma / path) for path in product[column].split(",") if path)
    feed, workspace = write_feed(tmp_path / "feed.csv", products), tmp_path / "workspace"
    pinstripe.run(feed, workspace=workspace, config={"fetch": {"photo_folders": [str(luma)]}})

    truth = json.loads((luma / "truth.json").read_text())
    assert product_accuracy(workspace, {product["id"]: truth[product["id"]] for product in products}) >= 0.9
    assert rows("candidates", workspace)
    assert rows("rules", workspace)
