"""What galleries really hold, through one run. The photos are from a catalog that the weights never saw."""

import json
from collections import defaultdict

import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from support import read_feed, rows, video_bytes, write_feed

import pinstripe
from mpd_core.metrics import photo_is_right
from pipelines.tables import CORNERS


def size_chart():
    chart = Image.new("RGB", (700, 420), "#f4f1ea")
    pen, font = ImageDraw.Draw(chart), ImageFont.load_default(22)
    for row, line in enumerate(["Misura Torace Vita", "S 86-90 66-70", "M 91-95 71-75", "L 96-101 76-81"]):
        pen.rectangle((20, 30 + 90 * row, 680, 115 + 90 * row), "#d9d2c3" if row % 2 else "white")
        for column, cell in enumerate(line.split()):
            pen.text((60 + 220 * column, 60 + 90 * row), cell, "#333333", font)
    return chart


def logo():
    image = Image.new("RGBA", (500, 300))
    pen = ImageDraw.Draw(image)
    pen.pieslice((40, 80, 180, 220), 30, 330, "crimson")
    pen.text((200, 115), "Nordvik", "black", ImageFont.load_default(70))
    return image


@pytest.fixture(scope="module")
def ran(shared_data, tmp_path_factory):
    folder, luma = tmp_path_factory.mktemp("galleries"), shared_data / "luma"
    products, truth = (
        {row["id"]: row for row in read_feed(luma / "feed.csv")},
        json.loads((luma / "truth.json").read_text()),
    )

    def first(word):
        product = next(row for row in products.values() if word in row["title"])
        return str(luma / product["image_link"]), truth[product["id"]][0]

    (hoodie, hoodie_box), (bag, _) = first("Hoodie"), first("Duffle")
    street = shared_data / "street"
    outfit = next(row for row in read_feed(street / "feed.csv") if row["title"].endswith("Jeans"))["image_link"]
    outfit = str(street / outfit)
    size_chart().save(folder / "chart.jpg")
    logo().save(folder / "logo.png")
    with Image.open(hoodie) as photo:
        frame = photo.convert("RGB").resize((400, 496))
        (folder / "clip.mp4").write_bytes(
            video_bytes([frame.rotate(step / 5, fillcolor="white") for step in range(12)])
        )
        for number in range(60):
            frame.save(folder / f"{number}.jpg", quality=35 + number)

    galleries = {
        "mixed": ("Hoodie", hoodie, "chart.jpg", "logo.png", bag),
        "untitled": ("", "chart.jpg", hoodie, "logo.png"),
        "only chart": ("Hoodie", "chart.jpg"),
        "only logo": ("", "logo.png"),
        "jeans": ("Jeans", outfit),
        "shoes": ("Schuhe", outfit),
        "set": ("Top and pants set", outfit),
        "video": ("Hoodie", "clip.mp4"),
        "sixty": ("Hoodie", *(f"{number}.jpg" for number in range(60))),
    }
    feed = [
        {"id": name, "title": title, "image_link": photos[0], "additional_image_link": ",".join(photos[1:])}
        for name, (title, *photos) in galleries.items()
    ]
    config = {"fetch": {"photo_folders": [str(shared_data)]}, "detect": {"size": 384}}
    pinstripe.run(write_feed(folder / "feed.csv", feed), workspace=folder / "workspace", until="select", config=config)
    main = defaultdict(lambda: defaultdict(list))
    for box in rows("boxes", folder / "workspace"):
        if box["is_main"]:
            main[box["product_id"]][box["position"]].append([box[corner] for corner in CORNERS])
    return main, {row["product_id"]: row for row in rows("main_products", folder / "workspace")}, hoodie_box


def test_a_size_chart_a_logo_and_another_products_photo_have_no_main_box(ran):
    main, products, _ = ran
    assert [list(main[name]) for name in ("mixed", "untitled", "only chart", "only logo")] == [[0], [1], [], []]
    assert (products["mixed"]["photos"], products["mixed"]["photos_with_product"]) == (4, 1)
    assert products["only chart"]["confidence"] == 0 < products["mixed"]["confidence"]


def test_a_shared_photo_gives_each_product_its_own_answer(ran):
    (jeans,), shoes, pieces = (ran[0][name][0] for name in ("jeans", "shoes", "set"))
    assert min(shoe[1] for shoe in shoes) > (jeans[1] + jeans[3]) / 2
    assert len(pieces) > 1
    assert min(piece[1] for piece in pieces) < jeans[1] - 0.1


@pytest.mark.parametrize(("name", "photos"), [("video", 3), ("sixty", 60)])
def test_every_frame_and_every_photo_of_a_long_gallery_is_right(ran, name, photos):
    main, _, truth = ran
    assert [photo_is_right(torch.tensor(each), torch.tensor([truth])) for each in main[name].values()] == [
        True
    ] * photos
