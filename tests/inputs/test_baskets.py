import pandas as pd
import pyarrow as pa
import pytest

from pinstripe import PinstripeError
from pipelines.feeds.baskets import read_baskets
from pipelines.product_finder import ProductFinder

PRODUCTS = [("a", "007", ["007-s", "007-m"]), ("a", "8", []), ("a", "9", []), ("b", "9", [])]
FINDER = ProductFinder.of(pa.table(list(zip(*PRODUCTS, strict=True)), ["merchant", "product_id", "variant_ids"]))
NUMBERS = {product[:2]: number for number, product in enumerate(PRODUCTS)}


def read(path, text=None):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    baskets, drops = read_baskets(path, "utf-8", FINDER, NUMBERS)
    return baskets.toarray().tolist(), drops


@pytest.mark.parametrize(
    "text",
    [
        "basket_id,product_id\n1,007\n2,8\n1,8\n",
        "\ufeffOrders, May\r\nOrder ID;Variant ID;Quantity\r\n1;007-s;1\r\n1; 007-m ;2\r\n\r\n2;8;1\r\n1;8;1\r\n",
    ],
)
def test_baskets_as_shops_export_them(tmp_path, text):
    assert read(tmp_path / "baskets.csv", text) == ([[1, 1, 0, 0], [0, 1, 0, 0]], {})


def test_parquet_with_numbers_for_ids_and_gaps(tmp_path):
    table = {"Visit ID": [1, 1, None, 1, 1], "product_id": [8, 9, 8, None, 9], "merchant": [*"aaaab"]}
    pd.DataFrame(table).to_parquet(tmp_path / "visits.parquet")
    drops = {"row_without_basket": 1, "row_of_unknown_product": 1}
    assert read(tmp_path / "visits.parquet") == ([[0, 1, 1, 0], [0, 0, 0, 1]], drops)


def test_a_crawlers_visit_is_left_out(tmp_path):
    ids = list(map(str, range(101)))
    finder = ProductFinder.of(pa.table({"merchant": ["a"] * 101, "product_id": ids, "variant_ids": [[]] * 101}))
    (tmp_path / "visits.csv").write_text("visit_id,item_id\nshort,1\n" + "".join(f"bot,{each}\n" for each in ids))
    baskets, drops = read_baskets(tmp_path / "visits.csv", "utf-8", finder, {("a", each): int(each) for each in ids})
    assert (baskets.sum(), drops) == (1, {"oversized_basket": 1})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.csv", "customer,product_id\n1,8\n", "no header row with one of basket_id"),
        ("b.jsonl", '{"customer": 1, "product_id": "8"}', "needs the columns one of basket_id"),
        ("b.csv", "basket_id,product_id\n", "has no rows"),
        ("b.csv", "basket_id,product_id\n1,7\n", "no row of .* names a product"),
        ("b.csv", "basket_id,product_id\n1,8\n1,9\n", "line 3: the merchants a, b all have a product 9"),
        ("b.parquet", "basket_id,product_id\n1,8\n", "is not a table of baskets"),
    ],
)
def test_a_bad_table_is_a_clear_error(tmp_path, name, text, cause):
    with pytest.raises(PinstripeError, match=cause):
        read(tmp_path / name, text)
