"""Made-up pictures that show no product: size charts, logos, banners and placeholders."""

import random
import string
from dataclasses import dataclass

import torch
from PIL import Image, ImageDraw, ImageFont

from mpd_core.fitting import HeadTargets
from mpd_core.garments import GRAPHIC, MAPS, TOKEN_GRID

Colour = tuple[int, ...]

_SIZES = ("XS S M L XL XXL", "34 36 38 40 42 44 46 48", "2 4 6 8 10 12 14", "S M L")
_MEASURES = "Bust Waist Hip Length Sleeve Chest Inseam Shoulder EU US UK cm inch Taille Beden"
_HEADINGS = "SIZE CHART|Size guide|Masstabelle|Guide des tailles|Beden Tablosu|How to measure|Care instructions"
_NOTICES = "No image available|IMAGE COMING SOON|SALE|Free shipping|-50%|NEW|Photo not found|Gift card|Sold out"


@dataclass(frozen=True)
class Graphic:
    seed: int

    def photo(self) -> Image.Image:
        return _Sheet(random.Random(self.seed)).draw()

    def head_targets(self) -> HeadTargets:
        maps = torch.zeros(*TOKEN_GRID, len(MAPS), dtype=torch.half)
        maps[..., GRAPHIC] = 1
        return HeadTargets(maps, torch.zeros(0, 4), torch.zeros(0, dtype=torch.long))


class _Sheet:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        light, dark = self._colour(215, 255), self._colour(0, 110)
        pairs = [
            ((255, 255, 255), dark),
            ((255, 255, 255), (0, 0, 0)),
            (light, dark),
            (light, (150,) * 3),
            (dark, light),
        ]
        self.paper, self.ink = rng.choice([*pairs, (self._colour(0, 200), (255, 255, 255))])
        self.accent = rng.choice([self.ink, self._colour(0, 255)])
        self.image = Image.new("RGB", (rng.randint(450, 900), rng.randint(450, 900)), self.paper)
        self.pen = ImageDraw.Draw(self.image)

    def draw(self) -> Image.Image:
        self.rng.choice([self._chart, self._chart, self._logo, self._logo, self._notice, self._page])()
        return self.image

    def _colour(self, low: int, high: int) -> Colour:
        return tuple(self.rng.randint(low, high) for _ in range(3))

    def _word(self) -> str:
        return "".join(self.rng.choices(string.ascii_lowercase + "aeiou" * 3, k=self.rng.randint(2, 9)))

    def _write(self, text: str, x: float, y: float, size: float, colour: Colour | None = None, bold: int = 0) -> None:
        place, font = (x * self.image.width, y * self.image.height), ImageFont.load_default(size * self.image.width)
        self.pen.text(place, text, colour or self.ink, font, "mm", stroke_width=bold)

    def _pixels(self, *box: float) -> list[float]:
        return [edge * side for edge, side in zip(box, self.image.size * 2, strict=True)]

    def _chart(self) -> None:
        rng = self.rng
        heads = [rng.choice(_SIZES).split(), rng.sample(_MEASURES.split(), rng.randint(2, 6))]
        columns, rows = (["", *each] for each in rng.sample(heads, 2))
        left, top, ruled, banded = rng.uniform(0.02, 0.15), rng.uniform(0.15, 0.45), rng.random(), rng.random() < 0.5
        width, height = (1 - 2 * left) / len(columns), min(rng.uniform(0.05, 0.14), (0.97 - top) / len(rows))
        self._write(rng.choice(_HEADINGS.split("|")), 0.5, top / 2, rng.uniform(0.03, 0.08), bold=rng.randint(0, 1))
        for row, name in enumerate(rows):
            y, filled = top + row * height, banded and not row
            for column, heading in enumerate(columns):
                cell = self._pixels(left + column * width, y, left + (column + 1) * width, y + height)
                self.pen.rectangle(cell, self.accent if filled else None, self.ink if ruled < 0.55 else None)
                if ruled > 0.75:
                    self.pen.line([cell[0], cell[3], *cell[2:]], self.ink)
                text = str(rng.randint(20, 120)) if row and column else name or heading
                place = (left + (column + 0.5) * width, y + height / 2)
                self._write(text, *place, min(width / 4.5, height / 2), self.paper if filled else None)

    def _emblem(self, y: float, reach: float) -> None:
        rng = self.rng
        for _ in range(rng.randint(1, 3)):
            circle = (self.image.width * rng.gauss(0.5, 0.02), y * self.image.height, reach * min(self.image.size))
            colour = rng.choice([self.ink, self.accent, self._colour(0, 255)])
            fill, corners = rng.choice([colour, None]), rng.choice([3, 4, 5, 6, 60, 60])
            self.pen.regular_polygon(circle, corners, rng.choice([0, 45, 180]), fill, colour, rng.randint(2, 14))
            reach *= rng.uniform(0.4, 0.9)

    def _logo(self) -> None:
        rng, name = self.rng, self.rng.choice([str.upper, str.title, str.lower])(self._word())
        below = rng.choice([0, 0, 0.22])
        if below or rng.random() < 0.3:
            self._emblem(0.5 - below / 2, rng.uniform(0.1, 0.22 if below else 0.45))
        size = rng.uniform(0.5, 1.2) / max(len(name), 4 + 12 * below)
        self._write(name, 0.5, 0.5 + below, size, rng.choice([self.ink, self.accent]), rng.randint(0, 4))
        if rng.random() < 0.4:
            self._write(f"{self._word()} {self._word()}".upper(), 0.5, 0.65 + below, 0.035)

    def _notice(self) -> None:
        rng, chance = self.rng, self.rng.random()
        if chance < 0.4:
            self.pen.rounded_rectangle(self._pixels(0.35, 0.25, 0.65, 0.48), 14, None, self.ink, rng.randint(3, 12))
            self._emblem(0.365, 0.06)
        if chance < 0.9:
            text = rng.choice(_NOTICES.split("|"))
            self._write(
                text, 0.5, rng.uniform(0.55, 0.7), rng.uniform(0.6, 1.4) / max(len(text), 6), bold=rng.randint(0, 2)
            )

    def _page(self) -> None:
        size = self.rng.uniform(0.025, 0.05)
        self._write(self.rng.choice(_HEADINGS.split("|")), 0.5, 0.1, 1.6 * size, self.accent, 1)
        for line in range(self.rng.randint(3, 12)):
            self._write(" ".join(self._word() for _ in range(int(0.24 / size))), 0.5, 0.22 + 0.06 * line, size)
