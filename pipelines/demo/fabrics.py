"""The patterns that recur in the demo catalog."""

import math
import random
from collections.abc import Callable

from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
Painter = Callable[[ImageDraw.ImageDraw, tuple[int, int], Colour, random.Random], None]

COLOURS: dict[str, Colour] = {
    "navy": (36, 52, 104),
    "red": (176, 42, 48),
    "green": (44, 108, 76),
    "black": (44, 44, 48),
    "mustard": (200, 150, 40),
    "plum": (112, 52, 104),
    "teal": (32, 124, 140),
    "rust": (168, 88, 48),
}


def _stripes(draw: ImageDraw.ImageDraw, size: tuple[int, int], ink: Colour, rng: random.Random) -> None:
    step = rng.randint(26, 40)
    for y in range(0, size[1], step):
        draw.line([(0, y), (size[0], y)], ink, step * 2 // 5)


def _checks(draw: ImageDraw.ImageDraw, size: tuple[int, int], ink: Colour, rng: random.Random) -> None:
    step = rng.randint(40, 56)
    for offset in range(0, max(size), step):
        draw.line([(0, offset), (size[0], offset)], (*ink, 120), step // 2)
        draw.line([(offset, 0), (offset, size[1])], (*ink, 120), step // 2)


def _spots(size: tuple[int, int], step: int) -> list[tuple[float, float]]:
    return [(x + step / 2 * (y // step % 2), y) for y in range(0, size[1], step) for x in range(0, size[0], step)]


def _dots(draw: ImageDraw.ImageDraw, size: tuple[int, int], ink: Colour, rng: random.Random) -> None:
    step = rng.randint(34, 46)
    for centre in _spots(size, step):
        draw.circle(centre, step / 5, ink)


def _flowers(draw: ImageDraw.ImageDraw, size: tuple[int, int], ink: Colour, rng: random.Random) -> None:
    for x, y in _spots(size, 62):
        x, y, turn, radius = x + rng.uniform(-12, 12), y + rng.uniform(-12, 12), rng.random(), rng.uniform(10, 16)
        draw.ellipse([x + radius, y + radius / 2, x + 2.6 * radius, y + 1.4 * radius], (110, 170, 100))
        petal_colour = rng.choice([ink, (244, 170, 190)])
        for petal in range(5):
            angle = math.tau * (petal / 5 + turn)
            draw.circle((x + radius * math.cos(angle), y + radius * math.sin(angle)), radius * 0.6, petal_colour)
        draw.circle((x, y), radius * 0.45, (240, 200, 60))


PATTERNS: dict[str, Painter] = {"striped": _stripes, "checked": _checks, "dotted": _dots, "floral": _flowers}


def weave(size: tuple[int, int], colour: str, pattern: str | None, rng: random.Random) -> Image.Image:
    cloth = Image.new("RGB", size, COLOURS[colour])
    if pattern:
        PATTERNS[pattern](ImageDraw.Draw(cloth, "RGBA"), size, (244, 240, 230), rng)
    return cloth
