import json
import subprocess

import pyarrow.parquet as pq
import pytest
from support import COMMAND, read_feed, rows, write_feed

import pinstripe
from pipelines.workspace.cache import MOST_UNLISTED, Cache
from pipelines.workspace.files import atomic
from pipelines.workspace.layout import Workspace, merchant_scope


def parse(tmp_path, title="Tee", **options):
    feed = write_feed(tmp_path / "feed.csv", [{"id": "007", "title": title, "tags": "a,b", "image_link": "a.jpg"}])
    return pinstripe.run(feed, workspace=tmp_path / "workspace", until="parse", **options)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic(tmp_path / "file") as partial:
        partial.write_text(str(1 / 0))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


def test_the_cache_gives_each_keys_newest_row_in_the_order_asked(tmp_path):
    cache = Cache(tmp_path)
    cache.add(["a", "b"], {"value": [1, 2]})
    cache.add(["b", "c"], {"value": [3, 4]})
    assert cache.missing(["d", "a"]) == ["d"]
    assert cache.read(["c", "a", "b", "c"], ["value"])["value"].to_pylist() == [4, 1, 3, 4]


def test_the_caches_index_never_hides_a_new_shard_nor_keeps_a_removed_one(tmp_path):
    cache = Cache(tmp_path)
    for number in range(MOST_UNLISTED + 1):
        cache.add([str(number)], {"value": [number]})
    cache.locate(["0"])["0"].unlink()
    assert len(list(tmp_path.glob("*.index"))) == 1
    cache.add(["1"], {"value": [-1]})
    assert cache.missing(["0", "1", "2"]) == ["0"]
    assert cache.read(["1", "2"], ["value"])["value"].to_pylist() == [-1, 2]


def test_merchants_with_colliding_ids_and_odd_names_stay_apart(tmp_path):
    names = ["../a", "A", "a", "Ütopya"]
    for name in names:
        parse(tmp_path, title=name, merchant=name)
    assert [(row["merchant"], row["title"]) for row in rows("products", tmp_path / "workspace")] == [
        (n, n) for n in names
    ]


def test_a_bad_feed_loses_nothing_and_is_on_record(tmp_path):
    parse(tmp_path)
    (tmp_path / "feed.csv").write_text("id,image_link\n")
    with pytest.raises(pinstripe.PinstripeError):
        pinstripe.run(tmp_path / "feed.csv", workspace=tmp_path / "workspace")
    assert len(rows("products", tmp_path / "workspace")) == 1
    failed, done = pinstripe.status(workspace=tmp_path / "workspace").runs
    assert (failed.status, done.status) == ("failed", "done")
    assert "holds no product" in failed.error


def test_replaced_outputs_are_removed(tmp_path):
    for title in "abc":
        parse(tmp_path, title)
    assert len(list((tmp_path / "workspace").glob("store/stages/*/parse-*"))) == 1


def test_a_folder_of_someone_elses_or_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "store").mkdir()
    with pytest.raises(pinstripe.PinstripeError, match="already holds store"):
        Workspace.open(tmp_path, create=True)
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    with pytest.raises(pinstripe.PinstripeError, match="format 99"):
        Workspace.open(tmp_path)


def test_a_second_run_of_a_merchant_waits_and_says_so(tmp_path):
    parse(tmp_path)
    command = [COMMAND, "run", tmp_path / "feed.csv", "--workspace", tmp_path / "workspace", "--until", "parse"]
    with Workspace.open(tmp_path / "workspace").lock(merchant_scope("default")):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
        assert "Waiting for another run" in second.stderr.readline()
        assert pinstripe.status(workspace=tmp_path / "workspace").runs[0].status == "running"
    second.communicate(timeout=60)
    assert second.returncode == 0


def test_exports_keep_text_as_text(tmp_path):
    title = '=HYPERLINK("x"), žlutá'
    parse(tmp_path, title)
    for suffix in ("parquet", "jsonl", "csv"):
        assert pinstripe.export("products", tmp_path / f"out.{suffix}", workspace=tmp_path / "workspace") == 1
    (row,) = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert row == json.loads((tmp_path / "out.jsonl").read_text(encoding="utf-8"))
    assert (row["product_id"], row["title"]) == ("007", title)
    (cells,) = read_feed(tmp_path / "out.csv")
    assert (cells["title"], json.loads(cells["tags"])) == (f"'{title}", ["a", "b"])
