"""What a new feed does to the products of the last, and where feeds and their photos may come from."""

import gzip

import pytest
from support import photo_bytes, rows

import pinstripe
from pipelines.stages.photo_rows import PhotoRows
from pipelines.stages.placeholders import placeholders

HEADER = "id,item_group_id,title,image_link,price\n"
ITEM = "<item><id>{0}1</id><item_group_id>{0}</item_group_id><image_link>{0}1.jpg</image_link></item>"
FULL = HEADER + "".join(
    f"{style}{colour},{style},Tee {style},{style}{colour}.jpg,9\n" for style in "abcde" for colour in "12"
)


@pytest.fixture
def run(tmp_path):
    def run(text, **options):
        (tmp_path / "feed").write_text(text)
        return pinstripe.run(tmp_path / "feed", workspace=tmp_path / "workspace", until="fetch", **options).stage(
            "parse"
        )

    run(FULL)
    return run


def galleries(tmp_path):
    found = {row["product_id"]: [] for row in rows("products", tmp_path / "workspace")}
    for row in rows("images", tmp_path / "workspace"):
        found[row["product_id"]].append(row["source"])
    return found


def test_a_product_that_a_complete_feed_lacks_is_retired(run, tmp_path):
    assert run(FULL[: FULL.index("e1,")]).drops == {"retired": 1}
    assert list(galleries(tmp_path)) == [*"abcd"]
    assert run(FULL[: FULL.index("b1,")], mode="complete").drops == {"retired": 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FULL[: FULL.index("b1,")], "1 where there were 5"),
        (FULL[: FULL.index("d2.jpg") + 4], "cut off at line 9"),
        ("<rss>" + "".join(map(ITEM.format, "abcd")) + "<item><id>e", "cut off"),
    ],
)
def test_a_doubtful_feed_retires_nothing_and_says_so(run, tmp_path, text, cause):
    before = galleries(tmp_path)
    assert cause in run(text).note
    assert galleries(tmp_path) == before


@pytest.mark.parametrize("text", ["", HEADER])
def test_an_empty_feed_changes_nothing(run, tmp_path, text):
    with pytest.raises(pinstripe.PinstripeError, match=r"empty|no product"):
        run(text)
    assert len(galleries(tmp_path)) == 5


def test_a_delta_adds_and_updates_and_keeps_the_other_variants(run, tmp_path):
    run(HEADER + "a1,a,,new.jpg,5\nb2,b,Renamed,,\nf1,f,New,f1.jpg,7\n", mode="delta")
    found, products = galleries(tmp_path), rows("products", tmp_path / "workspace")
    assert [found[each] for each in "abef"] == [
        ["a2.jpg", "new.jpg"],
        ["b1.jpg", "b2.jpg"],
        ["e1.jpg", "e2.jpg"],
        ["f1.jpg"],
    ]
    assert [(row["title"], row["price"], row["variant_ids"]) for row in products[:2]] == [
        ("Tee a", 5, ["a1", "a2"]),
        ("Renamed", 9, ["b1", "b2"]),
    ]


def test_a_feed_by_link_reaches_neither_the_disk_nor_its_hosts_other_files(server, tmp_path):
    (tmp_path / "own.jpg").write_bytes(photo_bytes())
    feed = f"id,image_link\n1,photos/a.jpg\n2,{tmp_path}/own.jpg\n"
    server.answers = {
        "/apikey/hunter2/feed?token=hunter2": [(200, {}, gzip.compress(feed.encode()))],
        "/apikey/hunter2/photos/a.jpg": [(200, {}, photo_bytes())],
    }
    link, workspace = f"{server.url}/apikey/hunter2/feed?token=hunter2", tmp_path / "workspace"
    for allowed, expected in (([], ["private_address"] * 2), (["127.0.0.1"], ["ok", "not_found"])):
        pinstripe.run(link, workspace=workspace, until="fetch", config={"fetch": {"allow_hosts": allowed}})
        assert [row["status"] for row in rows("images", workspace)] == expected
    assert "hunter2" not in f"{pinstripe.status(workspace=workspace)}{rows('images', workspace)}"
    with pytest.raises(pinstripe.PinstripeError, match="404"):
        pinstripe.run(f"{server.url}/absent", workspace=workspace)


def test_a_feed_and_its_photos_in_an_object_store(object_store, tmp_path):
    files = {"acme/feed.gz": gzip.compress(b"id,image_link\n1,a.jpg\n2,../other/a.jpg\n3,b.jpg\n")}
    for key, content in (files | dict.fromkeys(("acme/a.jpg", "other/a.jpg"), photo_bytes())).items():
        object_store.put(key, content)
    pinstripe.run(object_store.address("acme/feed.gz"), workspace=tmp_path, until="fetch")
    assert [row["status"] for row in rows("images", tmp_path)] == ["ok", "outside_photo_folder", "not_found"]
    config = {"parse": {"photo_base": object_store.address("other")}}
    pinstripe.run(object_store.address("acme/feed.gz"), workspace=tmp_path, until="fetch", config=config)
    assert [row["status"] for row in rows("images", tmp_path)] == ["ok", "ok", "not_found"]


def test_a_base_for_relative_paths(server, tmp_path):
    (tmp_path / "feed").write_text("sku,base_image\n1,/w/a.jpg\n")
    (tmp_path / "media" / "w").mkdir(parents=True)
    (tmp_path / "media" / "w" / "a.jpg").write_bytes(photo_bytes())
    server.answers["/media/w/a.jpg"] = [(200, {}, photo_bytes())]
    bases = {"near": {"photo_base": str(tmp_path / "media")}, "far": {"photo_base": f"{server.url}/media"}}
    config = {"merchants": bases, "fetch": {"allow_hosts": ["127.0.0.1"]}}
    for merchant in (*bases, "lost"):
        pinstripe.run(
            tmp_path / "feed", workspace=tmp_path / "workspace", merchant=merchant, until="fetch", config=config
        )
    found = {row["merchant"]: row["status"] for row in rows("images", tmp_path / "workspace")}
    assert found == {"near": "ok", "far": "ok", "lost": "not_found"}


def test_a_photo_of_many_products_is_a_placeholder_unless_they_are_one_products_sizes():
    titles = {f"{kind} {number}": f"{kind} {number}" for kind in ("dress", "shoe") for number in range(5)}
    titles |= {size: f"Wunder tights {size}" for size in "12345"}
    owners = {
        "chart": [each for each in titles if "dress" in each],
        "outfit": ["shoe 0", "shoe 1", "dress 0"],
        "tights": "12345",
    }
    photos = [PhotoRows(product, 0, photo, slice(0)) for photo, products in owners.items() for product in products]
    assert placeholders(photos, titles, 5) == {"chart"}
