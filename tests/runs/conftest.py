import shutil
from types import SimpleNamespace

import pytest
from support import cli


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One `pinstripe demo`, through the real models and a real Ray."""
    workspace = tmp_path_factory.mktemp("demo") / "workspace"
    done = cli("demo", "--workspace", workspace)
    return SimpleNamespace(workspace=workspace, catalog=workspace / "demo-catalog", out=done.stdout, err=done.stderr)


@pytest.fixture
def demo_copy(demo, tmp_path):
    return shutil.copytree(demo.workspace, tmp_path / "workspace")
