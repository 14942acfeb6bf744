import socket

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support import photo_bytes, rows, write_feed

import pinstripe
from pipelines.errors import PhotoError
from pipelines.photos.decode import decode
from pipelines.photos.remote import permitted_addresses

PHOTO = (200, {}, photo_bytes())
SLOW, RESET = ("slow", *PHOTO[1:]), ("reset", {}, b"")
NOISY = photo_bytes(Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), dtype=np.uint8)))


@pytest.fixture
def fetch(tmp_path):
    """Fetches one product for each source, and returns their rows of the images table."""
    (tmp_path / "shop").mkdir()

    def fetch(*sources, **settings):
        feed = write_feed(tmp_path / "shop" / "feed.csv", [{"id": n, "image_link": s} for n, s in enumerate(sources)])
        config = {"fetch": {"allow_hosts": ["127.0.0.1"], "retries": 1} | settings}
        pinstripe.run(feed, workspace=tmp_path / "workspace", until="fetch", mode="complete", config=config)
        return rows("images", tmp_path / "workspace")

    return fetch


def statuses(images):
    assert all(bool(image["error"]) == (image["photo_hash"] is None) == (image["status"] != "ok") for image in images)
    return [image["status"] for image in images]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF"])
def test_formats(format):
    assert decode(photo_bytes("red", format)).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize(
    ("image", "format", "colour"),
    [
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("I;16", (8, 8), 0x8000), "PNG", (128, 128, 128)),
        (Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG", (0, 255, 255)),
    ],
)
def test_photos_keep_their_look(image, format, colour):
    assert decode(photo_bytes(image, format)).getpixel((4, 4)) == pytest.approx(colour, abs=3)


def test_photos_are_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode(photo_bytes(exif=exif)).size == (60, 40)


def test_each_bad_file_has_its_reason(fetch, tmp_path):
    files = {"good.jpg": NOISY, "half.jpg": NOISY[: len(NOISY) // 2], "page.jpg": b"<html>", "../outside.jpg": NOISY}
    for name, content in files.items():
        (tmp_path / "shop" / name).write_bytes(content)
    (tmp_path / "shop" / "linked.jpg").symlink_to(tmp_path / "outside.jpg")
    assert statuses(fetch(*files, "linked.jpg", "absent.jpg", ".", "ftp://127.0.0.1/a.jpg")) == [
        "ok",
        "damaged",
        "not_a_photo",
        "outside_photo_folder",
        "outside_photo_folder",
        "not_found",
        "not_a_photo",
        "bad_link",
    ]
    assert statuses(fetch("../outside.jpg", tmp_path / "outside.jpg", photo_folders=[str(tmp_path)])) == ["ok", "ok"]


def test_a_replaced_file_is_read_again(fetch, tmp_path):
    hashes = set()
    for colour in ("red", "blue"):
        (tmp_path / "shop" / "a.bmp").write_bytes(photo_bytes(colour, "BMP"))
        hashes.add(fetch("a.bmp")[0]["photo_hash"])
    assert len(hashes) == 2


def test_downloads_and_the_next_run_retries_only_failures(fetch, server):
    server.answers = {
        "/good": [PHOTO],
        "/moved": [(302, {"Location": "/elsewhere"}, b"")],
        "/elsewhere": [PHOTO],
        "/busy": [(429, {"Retry-After": 0}, b""), PHOTO],
        "/page": [(200, {}, b"<html>"), PHOTO],
        "/cut": [(200, {"Content-Length": len(NOISY)}, NOISY[:500])],
        "/down": [(503, {}, b"")],
        "/loop": [(302, {"Location": "/loop"}, b"")],
    }
    links = [server.url + path for path in ("/good", "/moved", "/busy", "/page", "/cut", "/down", "/loop", "/absent")]
    failures = ["unreachable", "http_error", "unreachable", "not_found"]
    assert statuses(fetch(*links)) == ["ok", "ok", "ok", "not_a_photo", *failures]
    assert statuses(fetch(*links)) == ["ok", "ok", "ok", "ok", *failures]
    assert (server.requests["/good"], server.requests["/absent"]) == (1, 2)


def test_a_refresh_sees_a_new_photo_and_survives_an_outage(fetch, server):
    server.answers["/a"] = [PHOTO, (200, {}, NOISY), (503, {}, b"")]
    first, second, third = (fetch(f"{server.url}/a", refresh_days=0)[0]["photo_hash"] for _ in range(3))
    assert first != second == third


def test_a_refresh_asks_whether_the_photo_has_changed(fetch, server):
    server.answers["/a"] = [(200, {"ETag": '"1"'}, NOISY), (304, {}, b"")]
    assert (
        fetch(f"{server.url}/a") == fetch(f"{server.url}/a", refresh_days=0) == fetch(f"{server.url}/a", refresh_days=0)
    )
    assert (server.requests["/a"], server.last_headers["If-None-Match"]) == (3, '"1"')


def test_every_good_photo_arrives_from_a_hostile_server(fetch, server):
    troubles = {
        "slow": [SLOW, PHOTO],
        "throttled": [(429, {"Retry-After": 1}, b""), PHOTO],
        "reset": [RESET, RESET, PHOTO],
        "broken": [(200, {"Content-Length": len(NOISY)}, NOISY[:500]), PHOTO],
        "junk": [(200, {"Content-Type": "image/jpeg"}, b"<html>")],
        "half": [(200, {}, NOISY[:900])],
        "huge": [(200, {"Content-Length": 10**9}, b"")],
        "mute": [SLOW],
    }
    server.answers = {f"/{name}": answers for name, answers in troubles.items()}
    found = fetch(*(server.url + path for path in server.answers), retries=2, timeout=0.5, connections_per_host=2)
    assert statuses(found) == [*["ok"] * 4, "not_a_photo", "damaged", "too_large", "unreachable"]
    first, second = server.times["/throttled"]
    assert second - first >= 1


def test_a_host_gets_only_so_many_requests_at_once(fetch, server):
    server.answers = {f"/{number}": [SLOW] for number in range(4)}
    assert statuses(fetch(*(server.url + path for path in server.answers), connections_per_host=2)) == ["ok"] * 4
    starts = sorted(time for (time,) in server.times.values())
    assert starts[2] - starts[0] >= 1


def test_a_host_that_takes_no_connection_is_left_for_the_next_run(fetch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        links = [f"http://127.0.0.1:{deaf.getsockname()[1]}/{number}" for number in range(10)]
        found = fetch(*links, retries=0, threads=1)
    assert statuses(found) == ["unreachable"] * 10
    assert ["does not answer" in image["error"] for image in found] == [False] * 8 + [True] * 2


def test_private_addresses_are_refused_unless_allowed_on_redirects_too(fetch, server):
    server.answers = {"/a": [PHOTO], "/moved": [(302, {"Location": f"http://localhost:{server.server_port}/a"}, b"")]}
    assert statuses(fetch(f"{server.url}/a", allow_hosts=[])) == ["private_address"]
    assert statuses(fetch(f"{server.url}/moved")) == ["private_address"]
    assert server.requests == {"/moved": 1}


@pytest.mark.parametrize("address", ["10.0.0.1", "192.168.1.1", "169.254.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0"])
def test_the_address_check_itself(address):
    with pytest.raises(PhotoError, match="private_address"):
        permitted_addresses(address, 80, [])


def test_a_password_in_a_link_is_sent_but_not_shown(fetch, server):
    server.answers["/a?v=1&access_token=secret"] = [PHOTO]
    (image,) = fetch(server.url.replace("//", "//shop:secret@") + "/a?v=1&access_token=secret")
    assert (image["source"], image["status"]) == (f"{server.url}/a?v=1&access_token=…", "ok")
    assert server.last_headers["Authorization"] == "Basic c2hvcDpzZWNyZXQ="


def test_links_that_the_first_release_fetched_are_not_downloaded_again(fetch, server, tmp_path):
    server.answers["/a"] = [PHOTO]
    before = fetch(f"{server.url}/a")
    (shard,) = (tmp_path / "workspace" / "store" / "cache").glob("fetch-*/*.parquet")
    pq.write_table(pq.read_table(shard, columns=["key", "photo_hash", "fetched"]), shard)
    assert (fetch(f"{server.url}/a"), server.requests["/a"]) == (before, 1)
