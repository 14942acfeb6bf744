"""Real servers and a real browser. PINSTRIPE_REQUIRE_SERVICES turns the skip for a missing one into a failure."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright
from pyarrow.fs import FileSystem

PASSWORD = "s3cret/p@ss"


def missing(reason):
    (pytest.fail if os.environ.get("PINSTRIPE_REQUIRE_SERVICES") else pytest.skip)(reason)


def find_program(name, *folders):
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        missing(f"{name} is not installed")
    return Path(found).resolve()


@contextmanager
def running_postgresql():
    """A server with a password, and an account that owns its database and no more."""
    programs = find_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        os.chmod(folder, 0o777)

        def run(program, *arguments):
            # PostgreSQL refuses to run as root.
            user = None if os.geteuid() else "nobody"
            subprocess.run(
                [programs / program, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        run(
            "initdb", "-D", "data", "-U", "admin", "-E", "UTF8", "--auth-host=scram-sha-256", "--auth-local=trust", "-N"
        )
        start = partial(
            run, "pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F"
        )
        stop = partial(run, "pg_ctl", "stop", "-D", "data", "-m", "immediate")
        start()
        try:
            commands = ["-c", f"CREATE USER shop PASSWORD '{PASSWORD}'", "-c", "CREATE DATABASE shop OWNER shop"]
            run("psql", "-h", folder, "-p", str(port), "-U", "admin", "postgres", *commands)
            yield SimpleNamespace(
                url=f"postgresql://shop:s3cret%2Fp%40ss@127.0.0.1:{port}/shop", start=start, stop=stop
            )
        finally:
            stop()


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server.url


@pytest.fixture
def postgresql_config(postgresql):
    return {"database": {"url": postgresql, "schema": f"test_{uuid.uuid4().hex}"}}


@pytest.fixture(params=["sqlite", "postgresql"])
def config(request):
    """Settings for each kind of database in turn."""
    return request.getfixturevalue("postgresql_config") if request.param == "postgresql" else {}


@pytest.fixture
def object_store(monkeypatch):
    """A bucket on an S3-compatible server."""
    from moto.server import ThreadedMotoServer

    for name, value in {"EC2_METADATA_DISABLED": "true", "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = f"?scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}"
    system, _ = FileSystem.from_uri(f"s3://feeds{options}&allow_bucket_creation=true")
    system.create_dir("feeds")

    def put(key, content):
        with system.open_output_stream(f"feeds/{key}", compression=None) as file:
            file.write(content)

    yield SimpleNamespace(put=put, address=lambda key: f"s3://feeds/{key}{options}")
    server.stop()


@pytest.fixture
def page():
    """A tab of Chromium, which can look up no name. A script's error fails the test."""
    chromium = find_program("chromium")
    arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=arguments) as browser,
    ):
        tab, errors = browser.new_page(viewport={"width": 1440, "height": 900}), []
        tab.on("pageerror", errors.append)
        yield tab
        assert errors == []
