"""Garments drawn on their own or worn by a figure."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from pipelines.demo.fabrics import weave

# Drawn at twice the final size, for smooth edges.
CANVAS = (720, 960)
Point = tuple[float, float]
Box = tuple[float, float, float, float]

# The right half of each outline, on a figure 100 units tall whose middle is x = 0.
OUTLINES: dict[str, list[Point]] = {
    "T-shirt": [(0, 19), (3, 18), (4, 16), (11, 18), (17, 28), (12, 31), (9.5, 27), (9.5, 48), (0, 48.5)],
    "Sweater": [(0, 18), (3, 17), (4, 15.5), (11, 18), (15, 30), (18, 48), (14, 49), (10, 29), (9.5, 49), (0, 49.5)],
    "Dress": [(0, 21), (3, 19.5), (4.5, 16), (8.5, 17), (9.5, 27), (7, 39), (12, 54), (17, 72), (9, 74), (0, 74.5)],
    "Skirt": [(0, 45), (8.5, 45), (11.5, 55), (16, 71), (8, 73), (0, 73.5)],
    "Trousers": [(0, 45), (8.5, 45), (10.5, 54), (10, 72), (9, 92), (3, 92), (2, 72), (0, 57)],
}
SEAMS: dict[str, list[list[Point]]] = {
    "T-shirt": [[(10.5, 18), (9.5, 27)], [(0, 47), (9.5, 46.6)]],
    "Sweater": [[(10.5, 18), (10, 29)], [(0, 47), (9.5, 46.6)], [(13.7, 47), (17.6, 46)]],
    "Dress": [[(0, 39.5), (7, 39)], [(2, 41), (4, 74)], [(5, 41), (11, 73)]],
    "Skirt": [[(0, 47.5), (9.2, 47.5)], [(2, 48), (3.5, 73)], [(6, 48), (10, 72)]],
    "Trousers": [[(0, 47.5), (9, 47.5)], [(0, 47.5), (0, 57)], [(5.5, 47.5), (9.8, 52.5)], [(5.7, 58), (6, 91)]],
}
_BODY: list[Point] = [
    *[(0, 12), (2.2, 12), (2.4, 16), (10, 18.5), (14, 31), (17, 48), (17.5, 53), (15, 53), (14.5, 48), (9, 28)],
    *[(6.5, 39), (8.5, 52), (8.5, 72), (7.5, 94), (4, 94), (3, 72), (0, 55)],
]
_SKINS = [(236, 196, 170), (198, 146, 110), (128, 86, 62)]
_HAIRS = [(48, 34, 28), (120, 76, 40), (190, 150, 84)]


@dataclass(frozen=True)
class Garment:
    shape: str
    colour: str
    pattern: str | None = None


class _Stage:
    """A backdrop that shows the figure from height `top` to `bottom`."""

    def __init__(self, top: float, bottom: float, rng: random.Random) -> None:
        self.rng = rng
        self.image = Image.new("RGB", CANVAS, (rng.randint(238, 250),) * 3)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self._top, self.scale = top, CANVAS[1] / (bottom - top)
        self._middle, self._width = CANVAS[0] * rng.uniform(0.47, 0.53), rng.uniform(0.95, 1.08)

    def place(self, points: Sequence[Point], side: int = 1) -> list[Point]:
        return [(self._middle + side * x * self._width * self.scale, (y - self._top) * self.scale) for x, y in points]

    def mirrored(self, half: Sequence[Point]) -> list[Point]:
        return self.place(half) + self.place(half[::-1], -1)

    def figure(self) -> None:
        skin, hair = self.rng.choice(_SKINS), self.rng.choice(_HAIRS)
        self.draw.ellipse(self.place([(-5.6, 1), (5.6, 15)]), hair)
        self.draw.polygon(self.mirrored(_BODY), skin)
        self.draw.ellipse(self.place([(-4, 3.5), (4, 14)]), skin)
        self.draw.arc(self.place([(-1.5, 10), (1.5, 12)]), 20, 160, (150, 60, 60), 3)
        for side in (1, -1):
            self.draw.circle(self.place([(1.6, 8)], side)[0], 0.45 * self.scale, (40, 30, 30))
            self.draw.polygon(
                self.place([(3.8, 93), (7.8, 93), (10.5, 96.5), (10.5, 98), (3.5, 98)], side), (50, 40, 36)
            )

    def dress(self, garment: Garment) -> Box:
        """Draw the garment, and return its box as fractions of the picture."""
        mask = Image.new("L", CANVAS)
        ImageDraw.Draw(mask).polygon(self.mirrored(OUTLINES[garment.shape]), 255)
        shading = mask.filter(ImageFilter.GaussianBlur(1.2 * self.scale)).point(lambda value: 110 + value * 145 // 255)
        cloth = weave(CANVAS, garment.colour, garment.pattern, self.rng)
        self.image.paste(ImageChops.multiply(cloth, shading.convert("RGB")), mask=mask)
        for seam in SEAMS[garment.shape]:
            for side in (1, -1):
                self.draw.line(self.place(seam, side), (0, 0, 0, 90), 4)
        left, top, right, bottom = mask.getbbox() or (0, 0, *CANVAS)
        return left / CANVAS[0], top / CANVAS[1], right / CANVAS[0], bottom / CANVAS[1]


def draw_alone(garment: Garment, rng: random.Random) -> tuple[Image.Image, Box]:
    """A packshot, and the garment's box in it."""
    heights = [y for _, y in OUTLINES[garment.shape]]
    middle, half = (min(heights) + max(heights)) / 2, max(29, 0.6 * (max(heights) - min(heights)))
    stage = _Stage(middle - half, middle + half, rng)
    box = stage.dress(garment)
    return stage.image.reduce(2), box


def draw_worn(outfit: Sequence[Garment], sold: Garment, rng: random.Random) -> tuple[Image.Image, Box]:
    """A figure in the outfit, which is listed from the inside out, and the box of the garment that is sold."""
    stage = _Stage(-rng.uniform(1, 4), rng.uniform(100, 103), rng)
    stage.figure()
    boxes = {garment: stage.dress(garment) for garment in outfit}
    return stage.image.reduce(2), boxes[sold]
