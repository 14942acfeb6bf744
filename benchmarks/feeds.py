"""Parsing large feeds: `python -m benchmarks.feeds SCRATCH`. Each is a whole `pinstripe run --until parse`."""

import csv
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

SIZES = (250_000, 1_000_000)
_WORDS = ("soft", "cotton", "linen", "relaxed", "fit", "round", "neck", "long", "sleeves", "pockets", "washed", "in")


def made_up_rows(count: int, variants: int) -> Iterator[dict[str, str]]:
    """About 400 characters each. Two variants in a row share a colour, and so their photos."""
    rng = random.Random(0)
    for number in range(count):
        style, colour = number // variants, number // min(2, variants)
        if number % variants == 0:
            title, description = (" ".join(rng.choices(_WORDS, k=words)).capitalize() for words in (5, 24))
            price, category = f"{rng.randrange(9, 200)}.99 EUR", f"Women > Clothing > {rng.choice(_WORDS)}"
        yield {
            "id": f"{number:08}",
            "item_group_id": f"S{style:07}",
            "title": title,
            "description": f"{description}, made to last.",
            "product_type": category,
            "price": price,
            "color": _WORDS[colour % len(_WORDS)],
            "availability": "in stock",
            "image_link": f"https://cdn.example/products/{colour:08}/1.jpg",
            "additional_image_link": ",".join(
                f"https://cdn.example/products/{colour:08}/{each}.jpg" for each in (2, 3)
            ),
        }


def write(path: Path, rows: Iterator[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            first = next(rows)
            writer = csv.DictWriter(file, first)
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(rows)
            return
        file.write('<?xml version="1.0"?>\n<rss xmlns:g="http://base.google.com/ns/1.0"><channel>\n')
        for row in rows:
            file.write(
                f"<item>{''.join(f'<g:{name}>{escape(text)}</g:{name}>' for name, text in row.items())}</item>\n"
            )
        file.write("</channel></rss>\n")


def measure(feed: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident megabytes."""
    with TemporaryDirectory(dir=feed.parent) as workspace:
        command = [str(Path(sys.executable).with_name("pinstripe")), "run", str(feed), "--until", "parse"]
        started = time.perf_counter()
        run = subprocess.Popen([*command, "--workspace", workspace], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
        if status:
            sys.exit(f"{feed} was not parsed")
        return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def main(scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    for suffix, variants in (("csv", 4), ("csv", 1), ("xml", 4)):
        for count in SIZES:
            if not (feed := scratch / f"{count}-{variants}.{suffix}").exists():
                write(feed, made_up_rows(count, variants))
            seconds, megabytes = measure(feed)
            print(f"{feed.name:16} {seconds:6.1f} s {count / seconds:9,.0f} rows/s {megabytes:6,.0f} MB", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
