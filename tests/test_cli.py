import json

import pytest
from support import ROOT, cli, write_feed
from typer.main import get_command

from pipelines.cli.app import app
from pipelines.settings import Settings
from pipelines.tables import ACCEPTED_TABLES, TABLES


@pytest.fixture
def folder(tmp_path):
    write_feed(tmp_path / "feed.csv", [{"id": "01", "title": "[bold]Tee", "image_link": "a.jpg"}, {"title": "No id"}])
    (tmp_path / "bad.toml").write_text("[join]\nneighbors = 3")
    return tmp_path


def test_inspect(folder):
    found = json.loads(cli("inspect", "feed.csv", "--json", cwd=folder).stdout)
    assert [problem["status"] for problem in found.pop("problems")] == ["missing_id"]
    assert found.pop("row_counts") == {"product": 1, "variant": 0, "missing_id": 1}
    assert found.pop("mapping") == {"variant_id": ["id"], "title": ["title"], "photo": ["image_link"]}
    assert found == dict(format="google_csv", rows=2, products=1, images=1, first_id="01", first_title="[bold]Tee")  # noqa: C408
    assert "01 [bold]Tee" in cli("inspect", "feed.csv", cwd=folder).stdout
    assert not (folder / "workspace").exists()


def test_until_export_and_status(folder):
    summary = cli("run", "feed.csv", "--until", "fetch", cwd=folder).stdout
    assert "1 missing_id" in summary
    assert "1 not_found" in summary
    assert "1 rows" in cli("export", "images", "--output", "images.csv", cwd=folder).stdout
    assert "detect stage has not run" in cli("export", "boxes", "--output", "b.csv", cwd=folder, succeeds=False).stderr
    status = json.loads(cli("status", "--json", cwd=folder).stdout)
    assert (status["merchants"], status["published"]) == ({"default": 1}, None)
    assert [stage["stage"] for stage in status["runs"][0]["stages"]] == ["parse", "fetch"]
    assert "done" in cli("status", cwd=folder).stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run absent.csv", "absent.csv: No such file"),
        ("run feed.csv --until sew", "'sew' is not a stage"),
        ("run feed.csv --config bad.toml", "did you mean join.neighbours"),
        ("run feed.csv --workspace feed.csv", "feed.csv"),
        ("run feed.csv --workspace ftp://host/x", "must be a folder or in an object store"),
        ("run", "no feed was given"),
        ("stage detect", "name it with --merchant"),
        ("merchants", "the settings name no feeds"),
        ("export hats --output x.csv", "'hats' is not a table"),
        ("export boxes --output x.doc", "must end in"),
        ("status", "is not a workspace"),
    ],
)
def test_an_error_is_one_line(folder, command, cause):
    (line,) = cli(*command.split(), cwd=folder, succeeds=False).stderr.splitlines()
    assert cause in line


def test_the_demo_keeps_out_of_a_real_workspace(folder):
    cli("run", "feed.csv", "--until", "parse", cwd=folder)
    assert "real products" in cli("demo", "--workspace", "workspace", cwd=folder, succeeds=False).stderr


def test_every_command_setting_and_column_is_documented():
    usage, settings, tables = ((ROOT / "docs" / f"{page}.md").read_text() for page in ("usage", "settings", "tables"))
    for command in get_command(app).commands:
        assert f"pinstripe {command}" in usage
    for section, keys in Settings().model_dump().items():
        assert f"{section}." in settings
        assert [key for key in keys if f"`{section}.{key}`" not in settings] == []
    for name, schema in (TABLES | ACCEPTED_TABLES).items():
        assert [column for column in (name, *schema.names) if f"`{column}`" not in tables] == []
