import csv
import io
import ipaddress
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import psutil
from PIL import Image
from sqlalchemy import text

import pinstripe
from pipelines.database.location import open_database
from pipelines.feeds.catalog import read_feeds
from pipelines.settings import load_settings
from pipelines.tables import TABLES
from pipelines.workspace.layout import Workspace

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = Path(sys.executable).with_name("pinstripe")


def cli(*arguments, succeeds=True, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def until(condition, seconds=180, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def strays_from_loopback(processes):
    """Their sockets that listen or are connected anywhere else."""

    def is_loopback(address):
        parsed = ipaddress.ip_address(address.ip)
        return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback

    pids = {process.pid for process in processes}
    sockets = [each for each in psutil.net_connections() if each.pid in pids]
    assert any(each.status == "LISTEN" for each in sockets)
    return [each for each in sockets if not all(is_loopback(end) for end in (each.laddr, each.raddr) if end)]


def write_feed(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_feed(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def photo_bytes(image="red", format="JPEG", **options):
    buffer = io.BytesIO()
    (Image.new("RGB", (40, 60), image) if isinstance(image, str) else image).save(buffer, format, **options)
    return buffer.getvalue()


def video_bytes(frames, container="mp4", codec="h264", rotation=0):
    buffer = io.BytesIO()
    with av.open(buffer, "w", container) as video:
        stream = video.add_stream(codec, 25, width=frames[0].width, height=frames[0].height)
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in [*map(av.VideoFrame.from_image, frames), None]:
            video.mux(stream.encode(frame))
    return buffer.getvalue()


def rows(table, workspace):
    return pinstripe.read_table(table, workspace=workspace).to_pylist()


def all_tables(workspace):
    return {name: rows(name, workspace) for name in TABLES}


def database_of(workspace, config=None):
    return open_database(Workspace.open(workspace, load_settings(config).database, create=True))


def query(database, sql):
    with database.writing() as transaction:
        result = transaction.connection.execute(text(sql))
        return [tuple(row) for row in result] if result.returns_rows else None


@contextmanager
def review_app(workspace, *arguments, **options):
    """The address of a running `pinstripe review`."""
    command = [COMMAND, "review", "--workspace", workspace, "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield re.search(r"http://\S+/", server.stdout.readline())[0]
        finally:
            server.terminate()


def parsed(*feeds, **parse):
    """The products by id, each with its `photos` and their variants, and the problems as (line, status)."""
    settings = load_settings({"parse": parse})
    catalog = read_feeds(feeds, settings.parse, settings.fetch)
    products = {row["product_id"]: row | {"photos": {}} for row in catalog.products.to_pylist()}
    for row in catalog.photos.to_pylist():
        products[row["product_id"]]["photos"][row["source"]] = row["variant_ids"]
    return products, [(row["line"], row["status"]) for row in catalog.problems.to_pylist()]
