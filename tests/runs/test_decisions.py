"""What reviewers decide, through runs, other settings and each other."""

import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import database_of, query, read_feed, rows, write_feed

import pinstripe
from pipelines.cluster.start import connected
from pipelines.database.location import DECISION_TABLES
from pipelines.database.release import load_release
from pipelines.errors import ConflictError
from pipelines.review import attributes, drafts, offers, queue
from pipelines.review.shapes import Answer, Naming, ProductKey, RankingRequest
from pipelines.review.snapshot import Review
from pipelines.workspace.layout import Workspace


@pytest.fixture(scope="module", autouse=True)
def one_ray(demo):
    with connected(None, verbose=False):
        yield


def review_of(workspace, config=None):
    pinstripe.discover(workspace=workspace, config=config)
    return Review(Workspace.open(workspace), database_of(workspace, config))


def opened(review, word):
    found = next(row for row in queue.pending(review) if word in row["suggested_name"])
    return drafts.open_candidate(review.snapshot, found["candidate_id"])["draft"]


def decisions(review):
    return {name: review.database.rows(name) for name in DECISION_TABLES}


def holders(review):
    return {row["product_id"] for row in review.database.rows("product_attributes")}


def members(workspace):
    found = {}
    for row in rows("candidate_matches", workspace):
        found.setdefault(row["candidate_id"], set()).update([row["product_id"]] * row["is_member"])
    return found


def test_decisions_outlast_other_settings_another_backbone_and_a_lost_space(demo_copy):
    review, feed = review_of(demo_copy), demo_copy / "demo-catalog" / "feed.csv"
    draft, unwanted = opened(review, "stripe"), opened(review, "floral").candidate_id
    before = members(demo_copy)
    attribute_id = attributes.save(review, "Ada", draft).attribute_id
    queue.reject(review, "Bo", unwanted, "dull")
    assert holders(review) == before[draft.candidate_id]
    decided, model = decisions(review), min(review.database.rows("product_attributes"), key=lambda row: row["distance"])

    report = pinstripe.discover(workspace=demo_copy, config={"join": {"dimensions": 20}})
    assert report.stage("propose").drops["already_decided"] >= 2
    for now in members(demo_copy).values():
        assert all(len(now & before[each]) / len(now | before[each]) <= 0.5 for each in (draft.candidate_id, unwanted))
    assert draft.name in [row["closest_label"] for row in rows("candidates", demo_copy)]
    explaining = {each for rule in rows("rules", demo_copy) for each in rule["candidate_ids"]}
    assert attribute_id in explaining
    assert unwanted not in explaining
    assert draft.name in pinstripe.recommend(model["product_id"], workspace=demo_copy)[0].reason

    shutil.rmtree(demo_copy / "store" / "spaces")
    listed = read_feed(feed)
    twin = next(row for row in listed if row["id"] == model["product_id"]) | {"id": "twin"}
    config = {"describe": {"extractors": [{"backbone": "facebook/dinov2-small"}]}}
    pinstripe.run(write_feed(feed, [*listed, twin]), workspace=demo_copy, merchant="demo", config=config)
    assert decisions(review) == decided
    distances = [row["distance"] for row in rows("attribute_matches", demo_copy) if row["product_id"] == "twin"]
    assert min(distances) == pytest.approx(model["distance"], abs=1e-3)
    assert [each["product_id"] for each in offers.list_offers(review, attribute_id)["items"]] == ["twin"]

    assert attributes.list_attributes(review)[0]["earlier_model"]
    moved = drafts.open_attribute(review, attribute_id, move=True)["draft"]
    assert moved.space_id != draft.space_id
    attributes.save(review, "Ada", moved)
    assert not attributes.list_attributes(review)[0]["earlier_model"]
    assert len(holders(review) & before[draft.candidate_id]) >= 0.6 * len(before[draft.candidate_id])


def test_a_changed_photo_is_offered_again_and_a_missing_product_keeps_its_decision(demo_copy, config):
    review, feed = review_of(demo_copy, config), demo_copy / "demo-catalog" / "feed.csv"
    draft = opened(review, "stripe")
    items = drafts.rank(review.snapshot, RankingRequest(draft=draft))["items"]
    changed, missing, excluded = (each["product_id"] for each in items[:3])
    draft.excluded, draft.barred = [ProductKey(merchant="demo", product_id=excluded)], ["Clothing > Capes"]
    attribute_id = attributes.save(review, "Ada", draft).attribute_id
    assert attributes.list_attributes(review)[0]["unknown_categories"] == ["Clothing > Capes"]

    listed = {row["id"]: row for row in read_feed(feed)}
    listed[changed] = listed[items[-1]["product_id"]] | {"id": changed}
    listed["cape"] = listed.pop(missing) | {"id": "cape", "product_type": "Clothing > Capes"}
    stale = opened(review, "floral")
    pinstripe.run(write_feed(feed, [*listed.values()]), workspace=demo_copy, merchant="demo", config=config)
    with pytest.raises(ConflictError, match="changed the catalog"):
        attributes.save(review, "Ada", stale)
    (offer,) = offers.list_offers(review, attribute_id)["items"]
    assert (offer["product_id"], offer["new_photo"], offer["likelihood"] < 0.5) == (changed, True, True)
    assert changed in holders(review)

    editing = drafts.open_attribute(review, attribute_id, move=False)["draft"]
    offers.answer(review, "Bo", attribute_id, [Answer(**offer, confirmed=False)])
    assert offers.count_offers(review) == []
    with pytest.raises(ConflictError, match="changed this attribute"):
        attributes.save(review, "Ada", editing)
    attributes.save(review, "Ada", drafts.open_attribute(review, attribute_id, move=False)["draft"])
    assert holders(review) & {changed, missing, excluded, "cape"} == {missing}
    assert not query(review.database, f"SELECT * FROM attribute_percentiles WHERE product_id = '{missing}'")
    assert "s3cret" not in pinstripe.status(workspace=demo_copy).model_dump_json()


def test_a_run_killed_while_it_publishes_leaves_decisions_and_views_as_they_were(demo_copy):
    review, feed = review_of(demo_copy), demo_copy / "demo-catalog" / "feed.csv"
    attributes.save(review, "Ada", opened(review, "stripe"))
    matrix = "SELECT * FROM product_attribute_matrix ORDER BY product_id"
    before = decisions(review), query(review.database, matrix)
    killed = subprocess.run(
        [sys.executable, Path(__file__).with_name("killed_run.py"), feed, demo_copy, "publish", "CURRENT"]
    )
    assert killed.returncode == -signal.SIGKILL
    assert (decisions(review), query(review.database, matrix)) == before
    pinstripe.run(feed, workspace=demo_copy, merchant="demo")
    assert (decisions(review), query(review.database, matrix)) == before
    assert offers.count_offers(review) == []


def test_two_reviewers_and_a_running_publish_lose_nothing(demo_copy, config):
    review, finished = review_of(demo_copy, config), threading.Event()
    waiting = [row["candidate_id"] for row in queue.pending(review)][:8]
    releases = [shutil.copytree(review.snapshot.release, demo_copy / name) for name in "ab"]

    def publish():
        while not finished.is_set():
            for release in releases:
                load_release(database_of(demo_copy, config), release)
                finished.wait(0.3)

    def accept_all(author):
        own, won = Review(review.workspace, database_of(demo_copy, config)), []
        for candidate_id in waiting:
            draft = drafts.open_candidate(own.snapshot, candidate_id)["draft"]
            draft.name = f"{author} {candidate_id}"
            try:
                attribute_id = attributes.save(own, author, draft).attribute_id
            except ConflictError as error:
                assert "has already accepted" in str(error)
            else:
                attributes.rename(own, author, attribute_id, Naming(name=f"{draft.name}!"))
                won.append((f"{draft.name}!", own.snapshot.candidates[candidate_id]["members"]))
        return won

    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        try:
            won = [each for some in pool.map(accept_all, ["Ada", "Bo"]) for each in some]
        finally:
            finished.set()
        publishing.result()
    assert len(won) == len(waiting)
    assert sorted(query(review.database, "SELECT name, count(*) FROM attribute_percentiles GROUP BY name")) == sorted(
        won
    )
    assert len(query(review.database, "SELECT * FROM product_attribute_matrix")[0]) == 2 + len(won)
