import os
import shutil
import socket
import struct
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import settings
from support import SHARED_DATA, cli

pytest_plugins = ["services"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public catalogs are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One `pinstripe demo`, through the real models and a real Ray."""
    workspace = tmp_path_factory.mktemp("demo") / "workspace"
    done = cli("demo", "--workspace", workspace)
    return SimpleNamespace(workspace=workspace, catalog=workspace / "demo-catalog", out=done.stdout, err=done.stderr)


@pytest.fixture
def demo_copy(demo, tmp_path):
    return shutil.copytree(demo.workspace, tmp_path / "workspace")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path] += 1
        self.server.last_headers = self.headers
        answers = self.server.answers.get(self.path, [(404, {}, b"")])
        status, headers, body = answers[min(self.server.requests[self.path], len(answers)) - 1]
        self.server.times[self.path].append(time.monotonic())
        if status == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            return
        if status == "slow":
            time.sleep(1)
        self.send_response(200 if status == "slow" else status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """A web server on loopback. `answers[path]` lists (status, headers, body) in turn; the last one repeats.

    A status may be "slow" or "reset".
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as running:
        running.answers, running.requests, running.times = {}, Counter(), defaultdict(list)
        running.handle_error = lambda *_: None
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
