import json
import sqlite3
from contextlib import closing

import pytest
import torch
from accuracy import product_accuracy
from safetensors.torch import load_file
from support import cli, database_of, query, read_feed, rows, write_feed

import pinstripe
from pipelines.models.hub import model_folder
from pipelines.models.names import RESNET
from pipelines.tables import CORNERS

WHOLE = dict(zip(CORNERS, (0, 0, 1, 1), strict=True))


def main_labels(workspace):
    return [box["label"] for box in rows("boxes", workspace) if box["is_main"]]


def test_evaluate_agrees_with_the_run(demo):
    truth = demo.catalog / "truth-boxes.json"
    printed = json.loads(cli("evaluate", truth, "--workspace", demo.workspace, "--json").stdout)
    scores = {(score["titles"], score["photos"]): score for score in printed["scores"]}
    assert {size: scores[False, size]["products"] for _, size in scores} == {"all": 60, "1": 20, "2+": 40, "2-3": 40}
    overall = scores[True, "all"]
    assert overall["product_accuracy"] == pytest.approx(product_accuracy(demo.workspace, json.loads(truth.read_text())))
    assert overall["precision_at_1"] >= overall["mean_average_precision"] > overall["recall_at_1"] > 0


def test_better_weights_are_used_and_the_earlier_ones_stay(demo, demo_copy, tmp_path):
    """This shop wants the whole photo, which the shipped weights seldom choose."""
    images = rows("images", demo_copy)
    labels = write_feed(
        tmp_path / "labels.csv",
        [{"product_id": each["product_id"], "source": each["source"]} | WHOLE for each in images[:50]],
    )
    with closing(sqlite3.connect(demo_copy / "pinstripe.db")) as connection, connection:
        corrected = "INSERT INTO box_corrections (merchant, product_id, photo_hash, main_boxes) VALUES (?, ?, ?, ?)"
        for image in images[50:]:
            connection.execute(corrected, ("demo", image["product_id"], image["photo_hash"], "[[0, 0, 1, 1]]"))

    first = pinstripe.train(labels, workspace=demo_copy, epochs=40)
    assert sum(first.products.values()) == 60
    assert first.in_use
    assert first.weights.accuracy == 1 > first.weights.rival_accuracy

    feed = demo_copy / "demo-catalog" / "feed.csv"
    report = pinstripe.run(feed, workspace=demo_copy, merchant="demo", until="select")
    assert (report.stage("detect").computed, report.stage("select").computed) == (0, 60)
    assert main_labels(demo_copy).count("whole photo") > 45
    assert main_labels(demo_copy).count("corrected") == 50

    compared = pinstripe.evaluate(labels, workspace=demo_copy, weights=["shipped", first.weights.name])
    shipped, trained = (score for score in compared.scores if score.titles and score.photos == "all")
    assert trained.product_accuracy > shipped.product_accuracy
    assert compared.drops["product_trained_on"] > trained.products == shipped.products

    assert pinstripe.retrain(workspace=demo_copy).skipped == "there are no new corrections"
    query(database_of(demo_copy), f"DELETE FROM box_corrections WHERE product_id = '{images[-1]['product_id']}'")
    assert "The weights in use stay" in cli("retrain", "--workspace", demo_copy).stdout
    kept = pinstripe.models(workspace=demo_copy)
    assert (kept.current, len(kept.kept)) == (first.weights.name, 2)

    query(database_of(demo_copy), "DELETE FROM box_corrections")
    assert first.weights.name in cli("models", "--use", "shipped", "--workspace", demo_copy).stdout
    assert pinstripe.run(feed, workspace=demo_copy, merchant="demo", until="select").stage("select").computed == 0
    assert rows("boxes", demo_copy) == rows("boxes", demo.workspace)


def test_the_papers_preset_is_fine_tuned_on_the_users_boxes_and_used_elsewhere(demo, demo_copy, tmp_path):
    feed = demo_copy / "demo-catalog" / "feed.csv"
    write_feed(feed, [product | {"additional_image_link": ""} for product in read_feed(feed)])
    truth = json.loads((demo.catalog / "truth-boxes.json").read_text())
    labels = [
        {"product_id": name, "position": 0} | dict(zip(CORNERS, boxes[0], strict=True)) for name, boxes in truth.items()
    ]
    corner = [label | {"x0": 0, "y0": 0, "x1": 0.1, "y1": 0.1} for label in labels]
    config = {"detect": {"boxes": str(write_feed(tmp_path / "boxes.csv", labels + corner))}}

    def run(workspace):
        return pinstripe.run(feed, workspace=workspace, merchant="demo", until="select", config=config)

    pinstripe.run(feed, workspace=demo_copy, merchant="demo", until="detect", config=config)
    labelled = write_feed(tmp_path / "labels.csv", labels)
    report = pinstripe.train(labelled, workspace=demo_copy, preset="paper", bert="english", fine_tune=True, epochs=1)
    assert (report.products["validation"], report.weights.design) == (3, "pdfs (paper, english, fine-tuned)")
    file = demo_copy / "store" / "models" / f"{report.weights.name}.safetensors"
    published = load_file(model_folder(RESNET) / "model.safetensors")["conv1.weight"]
    assert 0 < torch.dist(load_file(file)["backbones.image.conv1.weight"], published, torch.inf) < 0.01

    pinstripe.run(feed, workspace=tmp_path / "other", merchant="demo", until="parse")
    assert pinstripe.models(workspace=tmp_path / "other", use=file).current == report.weights.name
    ran = run(tmp_path / "other")
    assert (ran.stage("detect").computed, ran.stage("select").versions["backbone"].partition("@")[0]) == (0, RESNET)
    assert len(rows("boxes", tmp_path / "other")) == 120
    assert len(rows("main_products", tmp_path / "other")) == 60


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train", "too few labels: 0 products"),
        ("train few.csv", "1 products are labelled, and 1 labels name no photo"),
        ("train few.csv --fine-tune", "belong to the preset paper"),
        ("train --distil .", "has no training/street/boxes.jsonl"),
        ("train absent.csv", "absent.csv: No such file"),
        ("evaluate few.csv --merchant other", "names no photo in the workspace"),
        ("evaluate few.csv --weights best", "neither a file nor the name of weights"),
        ("models --use few.csv", "not a file of weights"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(demo, tmp_path, command, cause):
    write_feed(tmp_path / "few.csv", [{"product_id": name, "position": 0} | WHOLE for name in ("D000", "gone")])
    (line,) = cli(*command.split(), "--workspace", demo.workspace, cwd=tmp_path, succeeds=False).stderr.splitlines()
    assert cause in line
    assert pinstripe.models(workspace=demo.workspace).model_dump() == {
        "current": "shipped",
        "kept": [],
        "corrections": None,
    }
