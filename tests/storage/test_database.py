import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from pinstripe import PinstripeError
from pipelines.database.connection import transaction
from pipelines.database.corrections import read_corrections
from pipelines.database.release import load_release
from pipelines.tables import TABLES


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


def release(folder, *product_ids):
    folder.mkdir()
    for name, schema in TABLES.items():
        products = [{"merchant": "m", "product_id": each} for each in product_ids if name == "products"]
        pq.write_table(pa.Table.from_pylist(products, schema), folder / f"{name}.parquet")
    return folder


def test_the_migrations_make_the_documented_tables(tmp_path):
    load_release(tmp_path / "db", release(tmp_path / "one"))
    for name, schema in TABLES.items():
        assert [column[1] for column in query(tmp_path / "db", f"PRAGMA table_info({name})")] == schema.names


def test_a_failed_load_leaves_the_last_release_and_a_good_one_the_users_tables(tmp_path):
    database = tmp_path / "db"
    load_release(database, release(tmp_path / "one", "007"))
    query(database, "CREATE TABLE mine AS SELECT 1")
    with pytest.raises(PinstripeError, match="UNIQUE"):
        load_release(database, release(tmp_path / "two", "8", "8"))
    assert query(database, "SELECT product_id, release_id FROM products, release") == [("007", "one")]
    load_release(database, release(tmp_path / "three", "'); DROP TABLE mine; --"))
    assert query(database, "SELECT product_id FROM products, mine") == [("'); DROP TABLE mine; --",)]


def test_an_interrupted_migration_leaves_nothing_half_made(tmp_path):
    with pytest.raises(KeyboardInterrupt), transaction(tmp_path / "db"):
        raise KeyboardInterrupt
    assert query(tmp_path / "db", "SELECT name FROM sqlite_master") == []


def test_a_database_from_a_later_version_is_refused(tmp_path):
    load_release(tmp_path / "db", release(tmp_path / "one"))
    query(tmp_path / "db", "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PinstripeError, match="later Pinstripe"):
        load_release(tmp_path / "db", tmp_path / "one")


def test_a_database_of_the_first_release_keeps_its_rows(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path / 'db'}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "pipelines.database:migrations")
        command.upgrade(config, "0001")
        connection.exec_driver_sql("INSERT INTO products (merchant, product_id) VALUES ('m', '007')")
    engine.dispose()
    assert read_corrections(tmp_path / "db") == []
    assert query(tmp_path / "db", "SELECT product_id FROM products LEFT JOIN main_products USING (product_id)") == [
        ("007",)
    ]


def test_publishing_leaves_corrections_alone(tmp_path):
    load_release(tmp_path / "db", release(tmp_path / "one", "007"))
    query(tmp_path / "db", "INSERT INTO box_corrections VALUES ('m', '007', 'abc', '[]', 'Ada', '2027-01-01 10:00:00')")
    load_release(tmp_path / "db", release(tmp_path / "two", "8"))
    assert [(row["product_id"], row["main_boxes"]) for row in read_corrections(tmp_path / "db")] == [("007", [])]
