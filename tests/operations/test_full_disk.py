import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pyarrow.parquet as pq
from namespaces import MOUNTS, namespace
from support import COMMAND, all_tables, read_feed, write_feed

import pinstripe
from pipelines.tables import TABLES


def seen_by_readers(workspace):
    """Each table's rows in the Parquet release, and in SQL."""
    release = workspace / "published/v1" / (workspace / "published/v1/CURRENT").read_text()
    with closing(sqlite3.connect(workspace / "pinstripe.db")) as database:
        in_sql = [database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in TABLES]
    return [pq.read_metadata(release / f"{name}.parquet").num_rows for name in TABLES], in_sql


def test_a_full_disk_fails_clearly_and_a_retry_loses_nothing(demo, demo_copy, tmp_path):
    feed, disk = demo_copy / "demo-catalog" / "feed.csv", tmp_path / "disk"
    write_feed(feed, read_feed(feed)[1:])
    old, _ = seen_by_readers(demo_copy)
    pinstripe.run(feed, workspace=demo_copy, merchant="demo")
    new, _ = seen_by_readers(demo_copy)

    def fill_and_retry():
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
        workspace, errors = shutil.copytree(demo.workspace, disk / "workspace"), []
        for room in (0, 40_000, 100_000, 400_000, 700_000, 30_000_000):
            free = shutil.disk_usage(disk).free
            (disk / "filler").write_bytes(os.urandom(max(0, free - room)))
            command = [COMMAND, "run", feed, "--merchant=demo", "--workspace", workspace]
            done = subprocess.run(command, capture_output=True, text=True)
            (disk / "filler").unlink()
            assert all(view in (old, new) for view in seen_by_readers(workspace))
            errors += [done.stderr] if done.returncode else []
        assert not done.returncode
        return errors, shutil.copytree(workspace, tmp_path / "recovered")

    with namespace(MOUNTS) as inside:
        errors, recovered = inside(fill_and_retry)
    assert len(errors) >= 4
    for error in errors:
        assert "Traceback" not in error
        assert any(cause in error.splitlines()[-1] for cause in ("No space left", "disk is full", "disk full")), error
    assert all_tables(recovered) == all_tables(demo_copy)
    assert seen_by_readers(recovered) == (new, new)
