import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import parsed, write_feed

import pinstripe
from pipelines.feeds.readers import delimited
from pipelines.feeds.values import parse_price, split_categories, split_photos

CLEAN = 'id,title,price,image_link,additional_image_link\n0017,Café & Co,49.00 EUR,a.jpg,"b.jpg,c.jpg"\n0,Tee,,d.jpg,\n'


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **settings):
        (tmp_path / "feed.csv").write_bytes(text.encode(saved_as))
        return parsed(tmp_path / "feed.csv", **settings)

    return read


def test_a_clean_feed(read):
    products, problems = read(CLEAN)
    assert (list(products), problems) == (["0017", "0"], [])
    assert [products["0017"][name] for name in ("title", "price", "currency")] == ["Café & Co", 49, "EUR"]
    assert list(products["0017"]["photos"]) == ["a.jpg", "b.jpg", "c.jpg"]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Spring range, exported Monday\n\n" + CLEAN,
        CLEAN.replace("id,title,price,image_link", "ID, Title ,g:price,Image Link"),
        CLEAN.replace("&", "&amp;"),
        CLEAN.replace("Café &", "Café\xa0&"),
        CLEAN.replace("b.jpg,c.jpg", "b.jpg, c.jpg"),
        CLEAN.replace("0,Tee", CLEAN.splitlines()[0] + "\n0,Tee"),
        "id;title;price;image_link;additional_image_link\n0017;Café & Co;49,00 €;a.jpg;b.jpg,c.jpg\n0;Tee;;d.jpg\n",
        CLEAN.replace(",", "\t").replace("b.jpg\tc.jpg", "b.jpg,c.jpg"),
    ],
)
def test_a_feed_as_people_save_it_reads_like_the_clean_one(read, saved):
    assert read(saved) == read(CLEAN)


def test_another_encoding_needs_its_setting(read):
    with pytest.raises(pinstripe.PinstripeError, match=r"parse\.encoding"):
        read(CLEAN, "cp1252")
    assert read(CLEAN, "cp1252", encoding="cp1252") == read(CLEAN)


def test_variants_group_in_any_order_and_keep_their_photos(read):
    products, _ = read(
        "id,item_group_id,title,image_link\nr,A,Red,r.jpg\nx,,Other,x.jpg\nb,A,Blue,b.jpg\nrl,A,Red,r.jpg\n"
    )
    style = products["A"]
    assert (style["title"], style["variant_ids"], list(products)) == ("Red", ["r", "b", "rl"], ["A", "x"])
    assert style["photos"] == {"r.jpg": ["r", "rl"], "b.jpg": ["b"]}


def test_a_tab_separated_title_may_start_with_a_quote(read):
    assert read('id\ttitle\timage_link\n1\t"Lake" tee\ta.jpg\n')[0]["1"]["title"] == '"Lake" tee'


def test_each_bad_row_has_a_reason_and_the_rest_are_read(read):
    lines = ["id,title,price,image_link", ",No id,,a.jpg", "1,One,,a.jpg", "1,Again,,b.jpg", "2,Red, blue,9,a.jpg"]
    products, problems = read(
        "\n".join([*lines, '3,"Unclosed,,a.jpg', '4,"Four",ask us,a.jpg', "5,Five,,", "7 products\n"])
    )
    assert list(products) == ["1", "4", "5"]
    assert problems == [
        (2, "missing_id"),
        (4, "duplicate_id"),
        (5, "malformed_row"),
        (6, "malformed_row"),
        (7, "bad_price"),
        (8, "no_photo"),
        (9, "malformed_row"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "is empty"), ("nr,foto\n1,a.jpg\n", "'nr', 'foto'.*parse.columns"), ("id,image_link\n", "no product")],
)
def test_a_file_that_is_no_feed_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(pinstripe.PinstripeError, match=cause):
        read(text)


@given(st.lists(st.text('ab ,;\t"\n|=é', min_size=1).map(str.strip), min_size=1, max_size=5), st.integers(1, 60))
def test_any_title_comes_through_whole_wherever_the_blocks_end(tmp_path_factory, titles, block):
    rows = [{"id": number, "title": title, "image_link": "a.jpg"} for number, title in enumerate(titles)]
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(delimited, "_BLOCK_CHARACTERS", block)
        products, problems = parsed(write_feed(tmp_path_factory.mktemp("feed") / "feed.csv", rows))
    assert ([product["title"] for product in products.values()], problems) == (titles, [])


@pytest.mark.parametrize(
    ("cell", "price"),
    [
        ("49.00 USD", (49, "USD")),
        ("49,5", (49.5, None)),
        ("€ 1.299,00", (1299, "EUR")),
        ("1,299.50 usd", (1299.5, "USD")),
        ("1 299 Kč", (1299, "CZK")),
        ("1,299,000 IDR", (1_299_000, "IDR")),
        ("12.500 KWD", (12.5, "KWD")),
        ("$.99", (0.99, None)),
    ],
)
def test_prices(cell, price):
    assert parse_price(cell) == price


@pytest.mark.parametrize("cell", ["1.299 EUR", "10-20 USD", "-5 USD", "free", "1.2.3"])
def test_a_doubtful_price_is_not_guessed(cell):
    with pytest.raises(ValueError, match=cell):
        parse_price(cell)


def test_commas_inside_links_and_categories_do_not_split_them():
    links = ["https://cdn.example/w_500,h_700/a", "//cdn.example/b.jpg"]
    assert split_photos(",".join(links)) == split_photos(", ".join(links)) == links
    assert split_photos("https://cdn.example/a.jpg,photos/b.jpg") == ["https://cdn.example/a.jpg", "photos/b.jpg"]
    assert split_categories("Women > Tops, Women > Sale") == ["Women > Tops", "Women > Sale"]
    assert split_categories("Women > Bags, Wallets > Totes") == ["Women > Bags, Wallets > Totes"]
