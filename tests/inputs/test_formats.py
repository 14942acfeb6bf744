"""One small catalog as each shop system and each kind of file has it, and what goes wrong with those."""

import gzip
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import parsed, photo_bytes

import pinstripe
from pinstripe import PinstripeError
from pipelines.feeds import limits
from pipelines.feeds.readers import markup

RED, BLUE = "https://cdn.example/w_5,h_7/red?v=1&w=2", "//cdn.example/blue.jpg"
ITEMS = [
    {"id": "0", "item_group_id": "0017", "title": "Café & Co", "price": "49.00", "image_link": RED},
    {"id": "90.750", "item_group_id": "0017", "title": "Café & Co", "price": "49.00", "image_link": BLUE},
]
GOOGLE = "\n".join(";".join(row) for row in (ITEMS[0], *(item.values() for item in ITEMS)))


def elements(item, names=None, prefix=""):
    return "".join(
        f"<{prefix}{name}>{text}</{prefix}{name}>" for name, text in zip(names or item, item.values(), strict=True)
    )


def records(tag, start="", **options):
    return "".join(f"<{tag}>{start}{elements(each, **options)}</{tag}>" for each in ITEMS)


def renamed(header):
    return "\n".join([header, *GOOGLE.splitlines()[1:]])


RSS = f"\n<?xml version='1.0'?><rss><channel><title>Shop</title>{records('item', prefix='g:')}</channel></rss>"
HEUREKA = ("ITEM_ID", "ITEMGROUP_ID", "PRODUCTNAME", "PRICE_VAT", "IMGURL")
SHOPIFY = {
    "id": "0017",
    "title": "Café & Co",
    "handle": "cafe",
    "images": [{"id": 1, "src": RED}, {"id": 2, "src": BLUE}],
    "variants": [{"id": 0, "price": "49.00", "image_id": 1}, {"id": "90.750", "featured_image": {"src": BLUE}}],
}
FEEDS = {
    "google_csv": GOOGLE,
    "google_rss": RSS.replace("Café", "Caf\x0b&eacute;&#8;"),
    "google_atom": f"<feed>{records('entry', '<id>tag:x</id>', prefix='g:')}</feed>",
    "google_jsonl": "\n\n".join(map(json.dumps, ITEMS)).replace('"90.750"', "90.750"),
    "heureka_xml": f"<SHOP>{records('SHOPITEM', names=HEUREKA)}</SHOP>".replace("Café & Co", "<![CDATA[ Café & Co]]>"),
    "shopify_json": json.dumps({"products": [SHOPIFY]}),
    "shopify_csv_old": f"""Handle;Title;Variant SKU;Variant Price;Image Src;Variant Image
0017;Café & Co;0;49;{RED};{RED}
0017;;90.750;49;;{BLUE}
0017;;;;{BLUE};""",
    "woocommerce_csv": f"""ID;Typ;Artikelnummer;Name;Veröffentlicht;Regulärer Preis;Bilder;Übergeordnetes Produkt
0;variation;;Rot;1;49,00;{RED};cafe
0017;variable;cafe;Café & Co;1;;;
90.750;variation;;Blau;1;49,00;{BLUE};id:0017""",
    "magento2_csv": f"""sku;store_view_code;name;price;base_image;configurable_variations
0017;de;Kaffee;;no_selection;
0;;Red;49;{RED};
0017;;Café & Co;;;sku=0,color=red|color=blue,sku=90.750
90.750;;Blue;49;{BLUE};""",
    "awin_csv": renamed("merchant_product_id;parent_product_id;product_name;search_price;merchant_image_url"),
    "csv": renamed("SKU;Product ID;Name;Price;Image 1"),
}


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="feed.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


def is_the_catalog(feed, format, **settings):
    products, problems = parsed(feed, **settings)
    assert (list(products), problems) == (["0017"], [])
    found = [products["0017"][name] for name in ("title", "price", "variant_ids", "photos")]
    assert found == ["Café & Co", 49, ["0", "90.750"], {RED: ["0"], BLUE: ["90.750"]}]
    assert pinstripe.inspect(feed, config={"parse": settings}).format == format


@pytest.mark.parametrize("format", FEEDS)
def test_each_format_is_known_by_its_content(saved, format):
    is_the_catalog(saved(FEEDS[format]), format)
    is_the_catalog(saved("\ufeff" + FEEDS[format].replace("\n", "\r\n")), format)
    is_the_catalog(saved(gzip.compress(FEEDS[format].encode())), f"{format}_gzip")


def test_xml_is_the_same_wherever_its_blocks_end(saved, monkeypatch):
    for size in range(1, 12):
        monkeypatch.setattr(markup, "_BLOCK_CHARACTERS", size)
        for format in ("google_rss", "heureka_xml"):
            is_the_catalog(saved(FEEDS[format]), format)


def test_xml_in_its_declared_encoding(saved):
    is_the_catalog(saved(RSS.replace("?>", " encoding='windows-1250'?>").encode("cp1250")), "google_rss")


def test_parquet_a_workbook_and_a_zip(tmp_path):
    pq.write_table(pa.Table.from_pylist(ITEMS), tmp_path / "table")
    is_the_catalog(tmp_path / "table", "google_parquet")
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Spring range"], list(ITEMS[0]), [0, 17, "Café & Co", 49, RED], [], [90.75, 17, None, None, BLUE]):
        sheet.append(row)
    sheet["B3"].number_format = sheet["B5"].number_format = "0000"
    sheet["A5"].number_format = "0.000"
    book.save(tmp_path / "book")
    is_the_catalog(tmp_path / "book", "google_xlsx")
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.writestr("export/feed", GOOGLE)
        archive.writestr("__MACOSX/export/._feed", "")
    is_the_catalog(tmp_path / "packed", "google_csv_zip")


def test_wix_names_its_media_and_lists_with_semicolons(saved):
    feed = saved(
        "handleId,fieldType,name,productImageUrl,collection,sku\na,Product,Tee,x~mv2.png;y,New;Tops,\na,Variant,,,,s\n"
    )
    (product,) = parsed(feed)[0].values()
    assert (product["photos"], product["categories"]) == ({"x~mv2.png": [], "y": []}, ["New", "Tops"])


def test_a_mapping_with_nested_paths(saved):
    records = [
        {
            "code": {"own": each["id"], "style": "0017"},
            "label": each["title"],
            "price": 49,
            "media": [{"at": each["image_link"]}],
        }
        for each in ITEMS
    ]
    feed = saved(json.dumps({"shop": {"stock": records}}, indent=1))
    columns = {"variant_id": "code.own", "product_id": "code.style", "title": "label", "photos": ["media[].at"]}
    is_the_catalog(feed, "json", records="shop.stock", columns=columns)
    for settings, cause in (
        ({}, "parse.records"),
        ({"records": "shop.stock"}, "'code.own'.*parse.columns"),
        ({"records": "shop.stock", "columns": columns | {"title": "lable"}}, "parse.columns.title.*lable"),
    ):
        with pytest.raises(PinstripeError, match=cause):
            parsed(feed, **settings)
    config = {"parse": {"records": "shop.stock"}, "merchants": {"acme": {"columns": columns}}}
    assert pinstripe.inspect(feed, merchant="acme", config=config).mapping["photos"] == ["media.at"]


def test_a_folder_of_photos(tmp_path):
    for name in ("17/a.jpg", "17/b, back.PNG", "42.jpg", "notes.txt", ".cache/c.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(photo_bytes())
    galleries = {key: list(product["photos"]) for key, product in parsed(tmp_path)[0].items()}
    assert galleries == {"17": ["17/a.jpg", "17/b, back.PNG"], "42": ["42.jpg"]}
    assert parsed(tmp_path, format="photo_folder")[0]["17/a"]["categories"] == ["17"]


def test_entities_stay_text(saved):
    own = saved("secret", "own.txt")
    declared = f'?><!DOCTYPE rss [<!ENTITY a "lol"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{own.as_uri()}">]>'
    products, _ = parsed(saved(RSS.replace("?>", declared).replace("Café & Co", "&b; &c;")))
    assert products["0017"]["title"] == "&b; &c;"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<!DOCTYPE html><p>Sign in", "web page"),
        (RSS.replace("Co<", "Co <br><"), "not valid XML.*line 1"),
        ("<rss><channel></channel></rss>", "no product"),
        (FEEDS["shopify_json"][:-20], "cut off"),
        (gzip.compress(GOOGLE.encode())[:-12], "cut off"),
        (b"PAR1 and no more", "cut off"),
        (FEEDS["woocommerce_csv"].replace("Übergeordnetes", "Anderes"), "parse.columns.parent"),
        ("<a>" * 100_000, "64 levels"),
        ("[" * 100_000, "64 levels"),
        ('{"id": ' + "[" * 99 + "]" * 99 + "}", "64 levels"),
        (GOOGLE.replace("Café", "x" * 1_000_001), "1,000,000 characters"),
        (RSS.replace("Café", "x" * 1_000_001), "1,000,000 characters"),
        (gzip.compress(b" " * 5_000_000), "bytes unpacked"),
    ],
    ids=lambda each: each if len(each) < 30 else "",
)
def test_a_refusal_names_its_cause(saved, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    with pytest.raises(PinstripeError, match=cause):
        parsed(saved(content))


def test_real_feeds(shared_data):
    columns = {
        "variant_id": "productCode",
        "title": "content.productName",
        "photos": "content.productImages[].imageUrl",
    }
    for name, expected in json.loads((shared_data / "feeds" / "expected.json").read_bytes()).items():
        found = pinstripe.inspect(
            shared_data / "feeds" / name, config={"parse": {"columns": columns}} if "kibo" in name else None
        )
        keys = ("format", "products", "images", "first_id", "first_title")
        assert [getattr(found, key) for key in keys] == [expected[key] for key in keys]
        assert set(found.row_counts) == {"product", "variant"}
