import os
import subprocess
import sys
import zipfile

from support import ROOT


def test_the_wheel_alone_publishes_and_holds_the_weights(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (tmp_path / "feed.csv").write_text("id,image_link\n1,absent.jpg\n")
    script = "import pinstripe, pipelines.models.hub as hub\n"
    script += "print(pinstripe.run('feed.csv').status, hub.SHIPPED_WEIGHTS.path)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.startswith(f"done {tmp_path / 'site'}")
