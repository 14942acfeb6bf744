from datetime import datetime

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, inspect
from support import database_of, query

import pinstripe
from pinstripe import PinstripeError
from pipelines.database import views
from pipelines.database.journal import recorded, undo
from pipelines.database.release import load_release
from pipelines.errors import ConflictError
from pipelines.tables import ACCEPTED_TABLES, TABLES

AWKWARD = ['it\'s "x"', "a; DROP TABLE products; --", "100% :wool (%s)", "=1+1", "цветочный" * 9, "Merchant", "花柄"]


@pytest.fixture
def database(tmp_path, config):
    return database_of(tmp_path / "workspace", config)


def release(folder, *product_ids, images=()):
    folder.mkdir()
    variants = sorted({variant for image in images for variant in image["variant_ids"]})
    rows = {
        "products": [{"merchant": "m", "product_id": each, "variant_ids": variants} for each in product_ids],
        "images": images,
    }
    for name, schema in TABLES.items():
        pq.write_table(pa.Table.from_pylist(rows.get(name, []), schema), folder / f"{name}.parquet")
    return folder


def accept(database, attribute_id, name, photos=(), **distances):
    with recorded(database, "Ada") as action:
        row = {"name": name, "column_name": views.column_name(name, attribute_id), "created_at": datetime(2027, 1, 1)}
        action.replace("attributes", {"attribute_id": attribute_id}, [row])
        held = [
            {"merchant": "m", "product_id": key, "distance": each, "photo_hashes": photos}
            for key, each in distances.items()
        ]
        action.replace("product_attributes", {"attribute_id": attribute_id}, held)
    return action.action_id


def matrix_columns(database):
    with database.reading() as transaction:
        return [each["name"] for each in inspect(transaction.connection).get_columns(views.MATRIX)][2:]


def test_the_migrations_make_the_documented_tables(database):
    with database.reading() as transaction:
        for name, schema in TABLES.items():
            assert transaction.table(name).c.keys() == schema.names
        for name, schema in ACCEPTED_TABLES.items():
            assert set(transaction.table(name).c.keys()) >= set(schema.names)


def test_a_failed_load_leaves_the_last_release_and_a_good_one_the_users_tables(database, tmp_path):
    load_release(database, release(tmp_path / "one", "007"))
    query(database, "CREATE TABLE mine AS SELECT 1 AS one")
    query(database, "INSERT INTO box_corrections VALUES ('m', '007', 'abc', '[]', 'Ada', '2027-01-01 10:00:00')")
    with pytest.raises(PinstripeError, match=r"(?i)unique"):
        load_release(database, release(tmp_path / "two", "8", "8"))
    assert query(database, "SELECT product_id, release_id FROM products, release") == [("007", "one")]
    load_release(database, release(tmp_path / "three", "'); DROP TABLE mine; --"))
    assert query(database, "SELECT product_id FROM products, mine") == [("'); DROP TABLE mine; --",)]
    assert [(row["product_id"], row["main_boxes"]) for row in database.rows("box_corrections")] == [("007", [])]


def test_an_interrupted_migration_leaves_nothing_half_made(tmp_path, config, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("alembic.op.execute", interrupt)
        query(database_of(tmp_path, config), "SELECT 1")
    assert query(database_of(tmp_path, config), "SELECT * FROM product_top_attributes") == []


def test_a_database_from_a_later_version_is_refused(database, tmp_path, config):
    query(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PinstripeError, match="later Pinstripe"):
        database_of(tmp_path / "workspace", config).rows("products")


def test_a_database_of_the_first_release_keeps_its_rows(tmp_path):
    database = database_of(tmp_path)
    engine = create_engine(database.url)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "pipelines.database:migrations")
        command.upgrade(config, "0001")
        connection.exec_driver_sql("INSERT INTO products (merchant, product_id) VALUES ('m', '007')")
    engine.dispose()
    assert query(database, "SELECT product_id FROM product_attribute_matrix") == [("007",)]


def test_the_three_views(database, tmp_path):
    load_release(database, release(tmp_path / "one", "p", "q", "r", "s"))
    accept(database, "a", "floral", p=0.1, q=0.2, r=0.9, retired=0.0)
    for number in range(5):
        accept(database, f"b{number}", f"look {number}", r=0.5)
    percentiles = "SELECT product_id, percentile FROM attribute_percentiles WHERE name = 'floral' ORDER BY 1"
    assert query(database, percentiles) == [("p", 0), ("q", 0.5), ("r", 1)]
    assert query(database, "SELECT product_id, attribute_1, attribute_5 FROM product_top_attributes ORDER BY 1") == [
        ("p", "floral", None),
        ("q", "floral", None),
        ("r", "look 0", "look 4"),
        ("s", None, None),
    ]
    load_release(database, release(tmp_path / "two", "q", "r", "t"))
    matrix = 'SELECT product_id, floral, "look 3" FROM product_attribute_matrix ORDER BY 1'
    assert query(database, matrix) == [("q", 0, None), ("r", 1, 0), ("t", None, None)]


def test_any_name_is_a_column_and_stays_text(database, tmp_path):
    load_release(database, release(tmp_path / "one", "p"))
    for number, name in enumerate(AWKWARD):
        accept(database, f"{number}0000000", "plain", p=0.1)
        accept(database, f"{number}0000000", name, p=0.1)
    assert matrix_columns(database) == [*AWKWARD[:4], "цветочный" * 3 + "_40000000", "Merchant_50000000", "花柄"]
    assert query(database, "SELECT * FROM product_attribute_matrix") == [("m", "p", *[0] * 7)]
    with pytest.raises(ConflictError, match="already an attribute"):
        accept(database, "z", "MERCHANT")


def test_past_the_column_limit_the_other_views_have_the_rest(database, tmp_path):
    load_release(database, release(tmp_path / "one", "p"))
    with recorded(database, "Ada") as action:
        names = [f"{number:04}" for number in range(views.MATRIX_ATTRIBUTES)]
        rows = [
            {"attribute_id": each, "name": each, "column_name": each, "created_at": datetime(2026, 1, 1)}
            for each in names
        ]
        action.replace("attributes", {"author": "Ada"}, rows)
    accept(database, "late", "late", p=0.1)
    assert matrix_columns(database) == names
    assert len(query(database, "SELECT * FROM product_attribute_matrix")[0]) == 2 + len(names)
    assert query(database, "SELECT attribute_1 FROM product_top_attributes") == [("late",)]


def test_undoing_goes_back_in_order_and_can_be_undone(database):
    first, second = accept(database, "a", "floral", p=0.1), accept(database, "a", "flowery", p=0.1, q=0.2)
    latest = database.rows("attributes"), database.rows("product_attributes")
    with pytest.raises(ConflictError, match="changed since"):
        undo(database, "Bo", first)
    undoings = [undo(database, "Bo", each).action_id for each in (second, first)]
    assert database.rows("product_attributes") == matrix_columns(database) == []
    for each in reversed(undoings):
        undo(database, "Bo", each)
    assert (database.rows("attributes"), database.rows("product_attributes")) == latest
    assert matrix_columns(database) == ["flowery"]


def test_the_supplemental_feed_has_only_the_variants_whose_photo_matched(database, tmp_path, config):
    photos = {
        "flowers": ["p-floral-s", "p-floral-m"],
        "plain": ["p-plain"],
        "all": ["p-floral-s", "p-floral-m", "p-plain"],
    }
    images = [
        {"merchant": "m", "product_id": "p", "position": position, "photo_hash": photo, "variant_ids": variants}
        for position, (photo, variants) in enumerate(photos.items())
    ]
    load_release(database, release(tmp_path / "one", "p", images=images))
    accept(database, "a", "floral", ["flowers", "all"], p=0.1)
    accept(database, "b", "<red>, white", ["flowers"], p=0.1)
    options = {"workspace": tmp_path / "workspace", "config": config}
    assert pinstripe.writeback(tmp_path / "feed.csv", **options) == 2
    details = '"Style:Feature:""<red>, white"",Style:Feature:floral"'
    assert (tmp_path / "feed.csv").read_text().split("\n") == [
        "id,product_detail",
        f"p-floral-m,{details}",
        f"p-floral-s,{details}",
        "",
    ]
    pinstripe.writeback(tmp_path / "feed.xml", **options)
    assert (tmp_path / "feed.xml").read_text().count("<g:attribute_value>&lt;red&gt;, white<") == 2
    with pytest.raises(PinstripeError, match="choose from m"):
        pinstripe.writeback(tmp_path / "feed.csv", merchant="other", **options)


def test_decisions_move_to_postgresql_which_is_then_remembered(tmp_path, postgresql_config, monkeypatch):
    action_id = accept(database_of(tmp_path), "a", "floral", p=0.1)
    before = pinstripe.read_table("product_attributes", workspace=tmp_path)
    assert pinstripe.read_table("product_attributes", workspace=tmp_path, config=postgresql_config) == before
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    with pytest.raises(PinstripeError, match="password") as refused:
        database_of(tmp_path).rows("attributes")
    assert "s3cret" not in str(refused.value)
    monkeypatch.setenv("PGPASSWORD", "s3cret/p@ss")
    assert matrix_columns(database_of(tmp_path)) == ["floral"]
    undo(database_of(tmp_path), "Bo", action_id)
    assert database_of(tmp_path, postgresql_config).rows("attributes") == []

    accept(database_of(tmp_path / "other"), "b", "lace")
    with pytest.raises(PinstripeError, match="both"):
        database_of(tmp_path / "other", postgresql_config)


def test_the_rest_of_a_postgresql_database_is_left_alone(tmp_path, postgresql, postgresql_config):
    with psycopg.connect(postgresql, autocommit=True) as theirs:
        theirs.execute("CREATE TABLE products AS SELECT 1 AS own; CREATE TABLE alembic_version AS SELECT 2 AS own")
        with pytest.raises(PinstripeError, match="already holds"):
            database_of(tmp_path, {"database": {"url": postgresql, "schema": "public"}})
        database = database_of(tmp_path, postgresql_config)
        load_release(database, release(tmp_path / "one", "p"))
        accept(database, "a", "floral", p=0.1)
        theirs.execute(f"CREATE VIEW built_on AS SELECT floral FROM {database.schema}.product_attribute_matrix")
        accept(database, "a", "flowery", p=0.1)
        added = accept(database, "b", "lace")
        with pytest.raises(PinstripeError, match="built_on"):
            undo(database, "Bo", added)
        assert theirs.execute("SELECT * FROM products, alembic_version, built_on").fetchall() == [(1, 2, 0)]
        assert theirs.execute("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").fetchone() == (2,)
