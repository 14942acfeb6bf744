import json
from dataclasses import replace

import pytest
from support import all_tables, cli, read_feed, rows, write_feed

import pinstripe
from pipelines.cluster.start import connected


@pytest.fixture(scope="module", autouse=True)
def one_ray(demo):
    with connected(None, verbose=False):
        yield


def holders(demo, pattern):
    truth = json.loads((demo.catalog / "truth-attributes.json").read_text())
    return [product for product, names in truth.items() if pattern in names]


def members(workspace, candidate):
    matches = rows("candidate_matches", workspace)
    return {
        row["product_id"] for row in matches if row["is_member"] and row["candidate_id"] == candidate["candidate_id"]
    }


def test_discovery_can_be_limited_and_the_same_input_gives_the_same_candidates(demo, demo_copy):
    wanted = ("Skirt", "Dress", "Trousers")
    report = pinstripe.discover(
        workspace=demo_copy, merchants="demo", categories=["skirt", "Clothing>Dress", "Trousers"]
    )
    inside = {row["product_id"] for row in rows("products", demo_copy) if row["title"].endswith(wanted)}
    assert report.stage("propose").taken == {"products": len(inside)}
    assert {row["product_id"] for row in rows("candidate_matches", demo_copy)} == inside
    assert len(pinstripe.recommend("D000", workspace=demo_copy, count=100)) == 59

    with pytest.raises(pinstripe.PinstripeError, match="did you mean dress"):
        pinstripe.discover(workspace=demo_copy, categories="Dresss")
    assert not pinstripe.discover(workspace=demo_copy).stage("propose").reused
    assert all_tables(demo_copy) == all_tables(demo.workspace)


def test_products_bought_together_for_their_look_support_a_candidate(demo, demo_copy, tmp_path):
    dotted = holders(demo, "dotted")[:4]
    mixed = [holders(demo, pattern)[number] for number, pattern in enumerate(("striped", "checked", "floral"))]
    orders = [dotted] * 6 + [mixed] * 8 + [["D001", "withdrawn"]] * 6
    table = [{"order_id": number, "product_id": each} for number, order in enumerate(orders) for each in order]
    report = pinstripe.discover(workspace=demo_copy, baskets=write_feed(tmp_path / "orders.csv", table))
    assert report.stage("join").reused
    assert report.stage("propose").drops["row_of_unknown_product"] == 6
    assert report.stage("propose").drops["item_set_without_shared_look"] == 1
    supported = [row for row in rows("candidates", demo_copy) if row["crowd_baskets"]]
    assert {(row["crowd_baskets"], row["crowd_support"]) for row in supported} == {(6, 0.3)}
    assert all(members(demo_copy, row) >= set(dotted) for row in supported)
    assert {row["crowd_baskets"] for row in rows("candidates", demo.workspace)} == {None}


def test_tuning_reuses_the_join_and_its_measures_hold_in_a_run(demo, demo_copy):
    config = {"propose": {"method": "paper"}}
    found = pinstripe.tune(workspace=demo_copy, config=config, count=3)
    assert found.join_reused
    assert all_tables(demo_copy) == all_tables(demo.workspace)
    assert 0 < len(found.chosen) <= 3 < len(found.trials)

    variant = found.chosen[0].variant
    config["propose"] |= {key: getattr(variant, key) for key in ("derivative", "min_products", "max_products")}
    report = pinstripe.discover(workspace=demo_copy, config=config)
    alike = [trial for trial in found.trials if trial.variant == replace(variant, extractor=trial.variant.extractor)]
    assert report.stage("propose").made["clusters"] == sum(trial.candidates for trial in alike)


def test_another_extractor_describes_every_merchant_again(demo, demo_copy):
    feed = demo_copy / "demo-catalog" / "feed.csv"
    extractor = {"preset": "paper", "backbone": "timm/resnet34.a1_in1k", "layer": "layer2", "grids": [[1, 2]]}
    config = {"describe": {"extractors": [extractor]}}
    pinstripe.run(write_feed(feed, read_feed(feed)[:1]), workspace=demo_copy, merchant="other", config=config)
    assert {row["extractor"] for row in rows("candidates", demo_copy)} == {"timm/resnet34.a1_in1k layer2"}
    assert {row["merchant"] for row in rows("candidate_matches", demo_copy)} == {"demo", "other"}
    assert {row["y1"] - row["y0"] > 0.1 for row in rows("candidate_patches", demo_copy)} == {True}


def test_recommendations_come_from_the_rules_and_then_from_the_index(demo):
    given = holders(demo, "striped")[:2]
    found = pinstripe.recommend(given, workspace=demo.workspace, count=58)
    assert len({each.product_id for each in found} - set(given)) == 58
    sources = [each.source for each in found]
    assert sources == sorted(sources)
    assert set(sources) == {"rules", "similar"}

    expected = {}
    for rule in rows("rules", demo.workspace):
        (product,) = (each["product_id"] for each in rule["consequent"])
        if {each["product_id"] for each in rule["antecedent"]} <= set(given) and product not in given:
            expected[product] = expected.get(product, 0) + rule["confidence"]
    assert {each.product_id: each.score for each in found if each.source == "rules"} == pytest.approx(
        expected, abs=1e-5
    )
    assert found[0].score == max(each.score for each in found[: len(expected)])
    striped = [each.product_id for each in found if "stripe" in each.reason]
    assert found[0].reason.startswith("shares: ")
    assert set() < set(striped) <= set(holders(demo, "striped"))

    printed = cli("recommend", *given, "--count", 2, "--workspace", demo.workspace, "--json").stdout
    assert json.loads(printed) == [each.model_dump() for each in found[:2]]
    assert "no product 'D999'" in cli("recommend", "D999", "--workspace", demo.workspace, succeeds=False).stderr


def test_a_large_catalog_is_joined_on_a_sample_and_ranked_whole(demo_copy):
    joined = pinstripe.discover(workspace=demo_copy, config={"join": {"max_crops": 60}}).stage("join")
    assert joined.drops["crop_only_ranked"] == 35
    assert joined.taken["patches"] <= 60 * 61
    matches = rows("candidate_matches", demo_copy)
    assert len(matches) == 60 * len(rows("candidates", demo_copy)) > 0
