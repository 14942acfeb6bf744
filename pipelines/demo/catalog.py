"""The demo's feed, photos and truth."""

import csv
import io
import json
import random
from itertools import product
from pathlib import Path

from PIL import Image

from pipelines.demo.drawing import OUTLINES, Box, Garment, draw_alone, draw_worn
from pipelines.demo.fabrics import COLOURS, PATTERNS
from pipelines.errors import PinstripeError
from pipelines.links import is_link
from pipelines.workspace.files import atomic, write_atomically
from pipelines.workspace.layout import Workspace
from pipelines.workspace.state import merchant_states

MERCHANT = "demo"
_TOPS, _BOTTOMS = ("T-shirt", "Sweater"), ("Skirt", "Trousers")
_NAMES = ("Ada", "Bo", "Cleo", "Dara", "Eli", "Fen", "Gus", "Hana", "Ivo", "Jun", "Kit", "Lio")


def prepare_demo(location: str) -> Path:
    """The demo's feed, drawn into the workspace unless it is there already."""
    if is_link(location):
        raise PinstripeError("the demo draws its catalog into the workspace, which must be a folder")
    workspace = Workspace.open(location, create=True)
    if any(state.stages and state.merchant != MERCHANT for state in merchant_states(workspace)):
        raise PinstripeError(f"{location} holds real products, which the demo's would mix with: choose another folder")
    feed = Path(str(workspace.root), "demo-catalog", "feed.csv")
    return feed if feed.exists() else draw_catalog(feed.parent)


def draw_catalog(folder: Path) -> Path:
    """Sixty products: each shape twice in each pattern and four times plain. Returns the feed's path."""
    rng = random.Random(0)
    feed = io.StringIO()
    rows = csv.writer(feed)
    rows.writerow(["id", "title", "description", "product_type", "price", "image_link", "additional_image_link"])
    boxes, attributes = {}, {}
    for number, (pattern, shape) in enumerate(product([*PATTERNS, None, None] * 2, OUTLINES)):
        product_id, garment = f"D{number:03}", Garment(shape, rng.choice(list(COLOURS)), pattern)
        photos = _gallery(garment, number, rng)
        links = [f"images/{product_id}-{position}.jpg" for position in range(len(photos))]
        for link, (photo, _) in zip(links, photos, strict=True):
            with atomic(folder / link) as partial:
                photo.save(partial, "JPEG", quality=90)
        # As in real feeds, only some descriptions mention the pattern.
        description = f"{pattern if pattern and rng.random() < 0.7 else 'soft'} cotton in {garment.colour}".capitalize()
        title, price = f"{rng.choice(_NAMES)} {shape}", f"{rng.randrange(19, 120)}.00 EUR"
        rows.writerow([product_id, title, description, f"Clothing > {shape}", price, links[0], ",".join(links[1:])])
        boxes[product_id] = [[round(edge, 3) for edge in box] for _, box in photos]
        attributes[product_id] = [pattern] if pattern else []

    write_atomically(folder / "truth-boxes.json", json.dumps(boxes).encode())
    write_atomically(folder / "truth-attributes.json", json.dumps(attributes).encode())
    write_atomically(folder / "feed.csv", feed.getvalue().encode())
    return folder / "feed.csv"


def _gallery(garment: Garment, number: int, rng: random.Random) -> list[tuple[Image.Image, Box]]:
    """A packshot, and for two products in three a figure who wears it with something else."""
    photos = [draw_alone(garment, rng)]
    if number % 3:
        colour = rng.choice([colour for colour in COLOURS if colour != garment.colour])
        outfit = [garment]
        if garment.shape in _TOPS:
            outfit.insert(0, Garment(rng.choice(_BOTTOMS), colour))
        elif garment.shape in _BOTTOMS:
            outfit.append(Garment(rng.choice(_TOPS), colour))
        photos.append(draw_worn(outfit, garment, rng))
    return photos
