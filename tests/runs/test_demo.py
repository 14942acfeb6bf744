import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch
from accuracy import product_accuracy
from safetensors.torch import load_file
from support import all_tables, rows

import pinstripe
from attr_core.grids import patch_boxes, patch_in_photo
from attr_core.space import Space
from pipelines.models.extractors import Crops, load_network
from pipelines.models.pixels import crop
from pipelines.settings import Extractor
from pipelines.stages.chain import CHAIN
from pipelines.tables import CORNERS
from pipelines.workers.photos import load_photo
from pipelines.workspace.layout import Workspace


def baskets(workspace):
    found = defaultdict(set)
    for match in rows("candidate_matches", workspace):
        if match["is_member"]:
            found[match["candidate_id"]].add(match["product_id"])
    return found


def test_the_main_boxes_are_right(demo):
    assert product_accuracy(demo.workspace, json.loads((demo.catalog / "truth-boxes.json").read_text())) >= 0.9


@pytest.mark.parametrize(
    ("pattern", "name"), [("striped", "stripe"), ("checked", "check"), ("dotted", "dot"), ("floral", "floral")]
)
def test_each_pattern_is_found_and_named(demo, pattern, name):
    truth = json.loads((demo.catalog / "truth-attributes.json").read_text())
    holders = {product for product, names in truth.items() if pattern in names}
    found = next(row["candidate_id"] for row in rows("candidates", demo.workspace) if name in row["suggested_name"])
    ranking = [row["product_id"] for row in rows("candidate_matches", demo.workspace) if row["candidate_id"] == found]
    assert len(holders.intersection(ranking[: len(holders)])) >= 0.8 * len(holders)
    members = baskets(demo.workspace)[found]
    assert len(members & holders) / len(members | holders) >= 0.5


def test_members_are_the_products_within_the_threshold(demo):
    candidates = {row["candidate_id"]: row for row in rows("candidates", demo.workspace)}
    assert [row["rank"] for row in candidates.values()] == list(range(len(candidates)))
    matches = rows("candidate_matches", demo.workspace)
    assert len(matches) == 60 * len(candidates)
    for match in matches:
        assert match["is_member"] == (match["distance"] <= candidates[match["candidate_id"]]["suggested_threshold"])
        assert match["coverage"] > 0 or not match["is_member"]


def test_the_rules_count_the_candidates_that_products_share(demo):
    members, rules = baskets(demo.workspace), rows("rules", demo.workspace)
    assert rules
    for rule in rules:
        pair = {product["product_id"] for product in rule["antecedent"] + rule["consequent"]}
        shared = {candidate for candidate, products in members.items() if pair <= products}
        assert (set(rule["candidate_ids"]), rule["count"]) == (shared, len(shared))
        assert rule["support"] == pytest.approx(len(shared) / len(members))


def test_a_distance_can_be_recomputed_from_the_published_patches(demo):
    workspace, extractor = Workspace.open(demo.workspace), Extractor()
    network = load_network(extractor.backbone, extractor.layer, torch.device("cpu"))
    candidate = rows("candidates", demo.workspace)[0]
    space = Space(**load_file(workspace.space(candidate["space_id"])))
    examples = [
        row for row in rows("candidate_patches", demo.workspace) if row["candidate_id"] == candidate["candidate_id"]
    ]

    def patches(row):
        box = [row[f"crop_{corner}"] for corner in CORNERS]
        with torch.no_grad():
            descriptors = Crops([crop(load_photo(workspace, row["photo_hash"]), box)]).descriptors(network, extractor)
        vectors = space.project(descriptors[0])
        places = torch.tensor([patch_in_photo(box, patch) for patch in patch_boxes(extractor.grids)])
        return vectors, (places - torch.tensor([row[corner] for corner in CORNERS])).abs().sum(1).argmin()

    described = [patches(row) for row in examples]
    queries = torch.stack([vectors[patch] for vectors, patch in described])
    recomputed = {
        row["photo_hash"]: float(torch.cdist(queries, vectors).square().mean(0).sqrt().sort().values[:6].mean())
        for row, (vectors, _) in zip(examples, described, strict=True)
    }
    matches = rows("candidate_matches", demo.workspace)[:60]
    match = next(match for match in matches if match["photo_hash"] in recomputed)
    assert match["distance"] == pytest.approx(recomputed[match["photo_hash"]], abs=0.01)


def test_parquet_and_sql_hold_the_same_release(demo):
    status = pinstripe.status(workspace=demo.workspace)
    with closing(sqlite3.connect(status.database)) as database:
        for name, table in all_tables(demo.workspace).items():
            assert pq.read_table(Path(status.published) / f"{name}.parquet").to_pylist() == table
            assert database.execute(f"SELECT count(*) FROM {name}").fetchone() == (len(table),)
        (merchant,) = database.execute("SELECT DISTINCT json_extract(antecedent, '$[0].merchant') FROM rules")
        assert merchant == ("demo",)


def test_the_user_sees_progress_a_summary_and_no_noise(demo):
    stages = tuple(stage.name for stage in CHAIN)
    assert [line for line in demo.err.splitlines() if not line.startswith((*stages, "Downloading"))] == []
    assert all(f"\n{stage} " in demo.out for stage in stages)
    assert "background" in demo.out
    assert pinstripe.status(workspace=demo.workspace).published in demo.out
